"""The routes, in three rings: open to all, for a signed-in user, for a note's owner."""

import re
from http import HTTPStatus
from pathlib import Path
from sqlite3 import Connection
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from notes import accounts, bulk, database, notebook, render, search, shares
from notes.web import SAFETY_HEADERS, Request, RequestError, Response, as_download, as_json, read_request

NUMBER = "([0-9]{1,15})"
TOKEN = "([A-Za-z0-9_-]{43})"


def create_app(path: Path) -> WSGIApplication:
    database.create_tables(path)

    def app(environ: WSGIEnvironment, start_response: StartResponse) -> list[bytes]:
        try:
            request = read_request(environ)
            with database.transaction(path) as db:
                response = serve_anyone(db, request)
        except RequestError as error:
            response = as_json({"error": str(error)}, error.status)
        start_response(f"{response.status.value} {response.status.phrase}", response.headers + SAFETY_HEADERS)
        return [response.body]

    return app


def serve_anyone(db: Connection, request: Request) -> Response:
    if request.route == "POST /users":
        accounts.register(db, request.field("name"), request.field("password"))
        return as_json({})
    if request.route == "POST /session":
        return as_json({"token": accounts.sign_in(db, request.field("name"), request.field("password"))})
    if found := re.fullmatch(f"GET /shared/{TOKEN}", request.route):
        return render.share_page(db, shares.shared_note(db, found[1]), found[1])
    if found := re.fullmatch(f"GET /shared/{TOKEN}/{NUMBER}", request.route):
        return as_download(*shares.shared_attachment(db, found[1], int(found[2])))
    return serve_user(db, request, accounts.signed_in_user(db, request.token))


def serve_user(db: Connection, request: Request, user: str) -> Response:
    if request.route == "DELETE /session":
        accounts.sign_out(db, request.token)
        return as_json({})
    if request.route == "PUT /password":
        accounts.change_password(db, user, request.field("old"), request.field("new"))
        return as_json({})
    if request.route == "POST /notes":
        return as_json({"id": notebook.create(db, user, request.field("text"))})
    if request.route == "DELETE /notes":
        bulk.delete(db, user, request.field("ids"))
        return as_json({})
    if request.route == "POST /search":
        return as_json({note.id: note.text for note in search.matching(db, user, request.field("phrase"))})
    if request.route == "GET /export":
        return render.export(db, user)
    if found := re.fullmatch(f"([A-Z]+) /notes/{NUMBER}(/.+)?", request.route):
        note = notebook.owned(db, user, int(found[2]))
        return serve_owner(db, note, f"{found[1]} {found[3] or '/'}", request.body)
    raise RequestError(HTTPStatus.NOT_FOUND, "no such route")


def serve_owner(db: Connection, note: notebook.Note, route: str, body: bytes) -> Response:
    if route == "GET /":
        return as_json({"text": note.text, "attachments": notebook.attachment_names(db, note)})
    if route == "DELETE /":
        notebook.delete(db, note)
        return as_json({})
    if route == "POST /shares":
        return as_json({"link": f"/shared/{shares.create(db, note)}"})
    if route == "DELETE /shares":
        shares.revoke_all(db, note)
        return as_json({})
    if found := re.fullmatch("POST /attachments/(.+)", route):
        return as_json({"id": notebook.attach(db, note, found[1], body)})
    if found := re.fullmatch(f"GET /attachments/{NUMBER}", route):
        return as_download(*notebook.attachment(db, note, int(found[1])))
    raise RequestError(HTTPStatus.NOT_FOUND, "no such route")
