import io
import json
import secrets
import tempfile
import time
import unittest
import zipfile
from pathlib import Path
from unittest import mock
from urllib.parse import urlencode

from notes.app import create_app

PASSWORD = secrets.token_hex()


class ServiceTest(unittest.TestCase):
    def setUp(self):
        self.app = create_app(Path(self.enterContext(tempfile.TemporaryDirectory())) / "notes.db")
        self.alice = self.join("alice")
        self.call("POST /notes", self.alice, text="<b>milk</b>")
        self.call("POST /notes/1/attachments/list.txt", self.alice, body=b"eggs")
        self.link = json.loads(self.call("POST /notes/1/shares", self.alice)[1])["link"]

    def call(self, route, token="", body=b"", **form):
        method, path = route.split()
        body = body or urlencode(form).encode()
        environ = {"REQUEST_METHOD": method, "PATH_INFO": path, "HTTP_AUTHORIZATION": f"Bearer {token}"}
        start = mock.Mock()
        [reply] = self.app(environ | {"CONTENT_LENGTH": str(len(body)), "wsgi.input": io.BytesIO(body)}, start)
        return int(start.call_args.args[0][:3]), reply

    def join(self, name):
        self.call("POST /users", name=name, password=PASSWORD)
        return json.loads(self.call("POST /session", name=name, password=PASSWORD)[1])["token"]

    def test_only_the_owner_reads_a_note(self):
        bob = self.join("bob")
        for route in ("GET /notes/1", "GET /notes/1/attachments/1"):
            self.assertEqual([self.call(route, token)[0] for token in (self.alice, bob, "")], [200, 404, 401])

    def test_a_taken_name_and_a_wrong_password_are_refused(self):
        self.assertEqual(self.call("POST /users", name="alice", password=PASSWORD[::-1])[0], 409)
        self.assertEqual(self.call("POST /session", name="alice", password=PASSWORD[::-1])[0], 401)

    def test_a_new_password_ends_sessions(self):
        self.assertEqual(self.call("PUT /password", self.alice, old=PASSWORD, new=PASSWORD[::-1])[0], 200)
        self.assertEqual(self.call("GET /notes/1", self.alice)[0], 401)

    def test_a_link_shows_escaped_text_until_it_expires(self):
        self.assertIn(b"&lt;b&gt;milk", self.call(f"GET {self.link}")[1])
        with mock.patch("time.time", return_value=time.time() + 8 * 24 * 60 * 60):
            self.assertEqual(self.call(f"GET {self.link}")[0], 404)

    def test_a_link_serves_attachments_until_it_is_revoked(self):
        self.assertEqual(self.call(f"GET {self.link}/1"), (200, b"eggs"))
        self.call("DELETE /notes/1/shares", self.alice)
        self.assertEqual(self.call(f"GET {self.link}/1")[0], 404)

    def test_an_export_holds_only_safe_names(self):
        self.assertEqual(self.call("POST /notes/1/attachments/../../up", self.alice, body=b"x")[0], 400)
        archive = zipfile.ZipFile(io.BytesIO(self.call("GET /export", self.alice)[1]))
        self.assertEqual(archive.namelist(), ["1/note.txt", "1/1-list.txt"])

    def test_a_search_finds_only_ones_own_notes(self):
        for phrase in ("milk", "list"):
            self.assertEqual(json.loads(self.call("POST /search", self.alice, phrase=phrase)[1]), {"1": "<b>milk</b>"})
        self.assertEqual(self.call("POST /search", self.join("bob"), phrase="milk"), (200, b"{}"))

    def test_several_notes_are_deleted_together_or_not_at_all(self):
        self.call("POST /notes", self.alice, text="bread")
        self.call("POST /notes", self.join("bob"), text="jam")
        for ids, status, afterwards in (("1,x", 400, 200), ("1,3", 404, 200), ("1,2", 200, 404)):
            self.assertEqual(self.call("DELETE /notes", self.alice, ids=ids)[0], status)
            self.assertEqual([self.call(f"GET /notes/{note}", self.alice)[0] for note in (1, 2)], [afterwards] * 2)
