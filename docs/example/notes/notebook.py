"""Notes and their attachments."""

import re
from dataclasses import dataclass
from http import HTTPStatus
from sqlite3 import Connection

from notes.web import RequestError

# Names go into a response header and into archive paths, so they hold no quote or separator.
ATTACHMENT_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}")


@dataclass(frozen=True)
class Note:
    id: int
    text: str


def create(db: Connection, user: str, text: str) -> int:
    return int(db.execute("INSERT INTO notes (owner, text) VALUES (?, ?) RETURNING id", (user, text)).fetchone()[0])


def all_owned(db: Connection, user: str) -> list[Note]:
    return [Note(*row) for row in db.execute("SELECT id, text FROM notes WHERE owner = ?", (user,))]


def owned(db: Connection, user: str, note_id: int) -> Note:
    row = db.execute("SELECT id, text FROM notes WHERE id = ? AND owner = ?", (note_id, user)).fetchone()
    if row is None:
        raise RequestError(HTTPStatus.NOT_FOUND, "no such note")
    return Note(*row)


def delete(db: Connection, note: Note) -> None:
    db.execute("DELETE FROM notes WHERE id = ?", (note.id,))


def attach(db: Connection, note: Note, name: str, content: bytes) -> int:
    if not ATTACHMENT_NAME.fullmatch(name):
        raise RequestError(HTTPStatus.BAD_REQUEST, "a file name is letters and digits, then also _ . -")
    query = "INSERT INTO attachments (note, name, content) VALUES (?, ?, ?) RETURNING id"
    return int(db.execute(query, (note.id, name, content)).fetchone()[0])


def attachment_names(db: Connection, note: Note) -> dict[int, str]:
    return dict(db.execute("SELECT id, name FROM attachments WHERE note = ?", (note.id,)))


def attachment(db: Connection, note: Note, attachment_id: int) -> tuple[str, bytes]:
    query = "SELECT name, content FROM attachments WHERE id = ? AND note = ?"
    row = db.execute(query, (attachment_id, note.id)).fetchone()
    if row is None:
        raise RequestError(HTTPStatus.NOT_FOUND, "no such attachment")
    return row[0], row[1]
