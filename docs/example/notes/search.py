"""Finds a user's notes by their text or by the name of an attachment."""

from sqlite3 import Connection

from notes.notebook import Note

MAX_RESULTS = 50


def matching(db: Connection, user: str, phrase: str) -> list[Note]:
    query = """SELECT DISTINCT notes.id, text FROM notes LEFT JOIN attachments ON note = notes.id
               WHERE owner = :user AND (instr(text, :phrase) OR instr(name, :phrase))
               ORDER BY notes.id DESC LIMIT :limit"""
    return [Note(*row) for row in db.execute(query, {"user": user, "phrase": phrase, "limit": MAX_RESULTS})]
