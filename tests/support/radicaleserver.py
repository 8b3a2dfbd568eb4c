"""Radicale, a real CalDAV server, on loopback."""

import base64
import threading
import urllib.request
import uuid
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

from icalendar import Calendar
from radicale import Application, config

USERNAME, PASSWORD = "dav-user", "dav-pässword"
_MAKE = """<mkcalendar xmlns="urn:ietf:params:xml:ns:caldav" xmlns:D="DAV:"><D:set><D:prop>
<D:displayname>{}</D:displayname>
<supported-calendar-component-set><comp name="{}"/></supported-calendar-component-set>
</D:prop></D:set></mkcalendar>"""


class Site:
    """Serves a WSGI application. `intercept`, if set, may answer a request in its place."""

    def __init__(self, application):
        self._application, self.intercept, self.requests = application, None, []
        self._server = make_server("127.0.0.1", 0, self._answer, _Server, _Quiet)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, environ, start_response):
        self.requests.append(environ["REQUEST_METHOD"])
        if self.intercept and (answer := self.intercept(environ)):
            status, headers, body = answer
            # Closing with the request unread would reset the connection, and lose the answer.
            environ["wsgi.input"].read(int(environ.get("CONTENT_LENGTH") or 0))
            start_response(status, list(headers.items()))
            return body
        return self._application(environ, start_response)


class Radicale(Site):
    """Its methods do what another calendar app would."""

    def __init__(self, folder):
        (folder / "users").write_text(f"{USERNAME}:{PASSWORD}\n", "utf-8")
        auth = {"type": "htpasswd", "htpasswd_encryption": "plain", "delay": "0"}
        configuration = config.load()
        configuration.update(
            {
                "auth": {**auth, "htpasswd_filename": str(folder / "users")},
                "storage": {"filesystem_folder": str(folder)},
            },
            "tests",
        )
        super().__init__(Application(configuration))
        self.calendars = []

    def reset(self):
        self.intercept = None
        while self.calendars:
            self.send("DELETE", self.calendars.pop())

    def make_calendar(self, name, holds="VEVENT"):
        self.calendars.append(f"/{USERNAME}/{uuid.uuid4().hex}/")
        self.send("MKCALENDAR", self.calendars[-1], _MAKE.format(name, holds))

    def put(self, uid, *events):
        """Store one event in the newest calendar. Each text is the inside of a VEVENT."""
        parts = (
            f"BEGIN:VEVENT\nUID:{uid}\nDTSTAMP:20260101T000000Z\n{event.strip()}\nEND:VEVENT\n"
            for event in events
        )
        text = f"BEGIN:VCALENDAR\nVERSION:2.0\nPRODID:other\n{''.join(parts)}END:VCALENDAR\n"
        self.send("PUT", f"{self.calendars[-1]}{uid}-file.ics", text)

    def events(self):
        return Calendar.from_ical(self.send("GET", self.calendars[-1])).events

    def send(self, method, path, body=""):
        login = base64.b64encode(f"{USERNAME}:{PASSWORD}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Content-Type": "text/xml; charset=utf-8"}
        request = urllib.request.Request(self.url + path, body.encode(), headers, method=method)
        with urllib.request.urlopen(request, timeout=20) as response:
            return response.read()


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class _Quiet(WSGIRequestHandler):
    def log_message(self, *_):
        """Keep the test output quiet."""
