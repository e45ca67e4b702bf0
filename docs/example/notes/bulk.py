"""Acts on several notes in one request."""

import re
from http import HTTPStatus
from sqlite3 import Connection

from notes import notebook
from notes.web import RequestError

ID_LIST = re.compile(r"[0-9]{1,15}(,[0-9]{1,15})*")


def delete(db: Connection, user: str, listed: str) -> None:
    """Deletes all the notes or none."""
    notes = [notebook.owned(db, user, note_id) for note_id in _parse_ids(listed)]
    for note in notes:
        notebook.delete(db, note)


def _parse_ids(listed: str) -> list[int]:
    if not ID_LIST.fullmatch(listed):
        raise RequestError(HTTPStatus.BAD_REQUEST, "ids are numbers with commas between them, such as 3,5,8")
    return [int(number) for number in listed.split(",")]
