"""Notes as a web page and as an archive."""

import io
import zipfile
from html import escape
from sqlite3 import Connection

from notes import notebook
from notes.web import Response, as_download


def share_page(db: Connection, note: notebook.Note, token: str) -> Response:
    links = "".join(
        f'<li><a href="/shared/{escape(token)}/{number}">{escape(name)}</a></li>'
        for number, name in notebook.attachment_names(db, note).items()
    )
    page = f"<!doctype html><title>Shared note</title><pre>{escape(note.text)}</pre><ul>{links}</ul>"
    return Response(page.encode(), [("Content-Type", "text/html; charset=utf-8")])


def export(db: Connection, user: str) -> Response:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for note in notebook.all_owned(db, user):
            archive.writestr(f"{note.id}/note.txt", note.text)
            for number in notebook.attachment_names(db, note):
                name, content = notebook.attachment(db, note, number)
                archive.writestr(f"{note.id}/{number}-{name}", content)
    return as_download("notes.zip", buffer.getvalue())
