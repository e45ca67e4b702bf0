"""Links that let anyone who holds them read one note."""

import time
from http import HTTPStatus
from sqlite3 import Connection

from notes.notebook import Note
from notes.tokens import new_token, token_hash
from notes.web import RequestError

SHARE_SECONDS = 7 * 24 * 60 * 60


def create(db: Connection, note: Note) -> str:
    token = new_token()
    db.execute("INSERT INTO shares VALUES (?, ?, ?)", (token_hash(token), note.id, time.time() + SHARE_SECONDS))
    return token


def revoke_all(db: Connection, note: Note) -> None:
    db.execute("DELETE FROM shares WHERE note = ?", (note.id,))


def shared_note(db: Connection, token: str) -> Note:
    query = "SELECT id, text FROM notes JOIN shares ON note = id WHERE token_hash = ? AND expires > ?"
    row = db.execute(query, (token_hash(token), time.time())).fetchone()
    if row is None:
        raise RequestError(HTTPStatus.NOT_FOUND, "no such link")
    return Note(*row)


def shared_attachment(db: Connection, token: str, attachment_id: int) -> tuple[str, bytes]:
    query = """SELECT name, content FROM attachments JOIN shares USING (note)
               WHERE id = ? AND token_hash = ? AND expires > ?"""
    row = db.execute(query, (attachment_id, token_hash(token), time.time())).fetchone()
    if row is None:
        raise RequestError(HTTPStatus.NOT_FOUND, "no such link")
    return row[0], row[1]
