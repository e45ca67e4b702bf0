"""Users, their passwords and their sessions."""

import hashlib
import hmac
import re
import secrets
import time
from http import HTTPStatus
from sqlite3 import Connection

from notes.tokens import new_token, token_hash
from notes.web import RequestError

USER_NAME = re.compile(r"[a-z][a-z0-9]{2,31}")
SESSION_SECONDS = 12 * 60 * 60


def register(db: Connection, name: str, password: str) -> None:
    if not USER_NAME.fullmatch(name):
        raise RequestError(HTTPStatus.BAD_REQUEST, "a name is 3 to 32 characters, such as alice42")
    if db.execute("SELECT 1 FROM users WHERE name = ?", (name,)).fetchone():
        raise RequestError(HTTPStatus.CONFLICT, "that name is taken")
    db.execute("INSERT INTO users VALUES (?, ?, ?)", (name, *_salt_and_digest(password)))


def sign_in(db: Connection, name: str, password: str) -> str:
    _require_password(db, name, password)
    token = new_token()
    db.execute("INSERT INTO sessions VALUES (?, ?, ?)", (token_hash(token), name, time.time() + SESSION_SECONDS))
    return token


def signed_in_user(db: Connection, token: str) -> str:
    query = "SELECT user FROM sessions WHERE token_hash = ? AND expires > ?"
    row = db.execute(query, (token_hash(token), time.time())).fetchone()
    if row is None:
        raise RequestError(HTTPStatus.UNAUTHORIZED, "sign in first")
    return str(row[0])


def sign_out(db: Connection, token: str) -> None:
    db.execute("DELETE FROM sessions WHERE token_hash = ?", (token_hash(token),))


def change_password(db: Connection, user: str, old: str, new: str) -> None:
    """Also ends whatever a thief of the old password could have kept: sessions and share links."""
    _require_password(db, user, old)
    db.execute("UPDATE users SET salt = ?, digest = ? WHERE name = ?", (*_salt_and_digest(new), user))
    db.execute("DELETE FROM sessions WHERE user = ?", (user,))
    db.execute("DELETE FROM shares WHERE note IN (SELECT id FROM notes WHERE owner = ?)", (user,))


def _require_password(db: Connection, name: str, password: str) -> None:
    row = db.execute("SELECT salt, digest FROM users WHERE name = ?", (name,)).fetchone()
    if row is None or not hmac.compare_digest(_scrypt(password, row[0]), row[1]):
        raise RequestError(HTTPStatus.UNAUTHORIZED, "wrong name or password")


def _salt_and_digest(password: str) -> tuple[bytes, bytes]:
    if not 15 <= len(password) <= 256:
        raise RequestError(HTTPStatus.BAD_REQUEST, "a password is 15 to 256 characters")
    salt = secrets.token_bytes(16)
    return salt, _scrypt(password, salt)


def _scrypt(password: str, salt: bytes) -> bytes:
    return hashlib.scrypt(password.encode(), salt=salt, n=2**14, r=8, p=5)
