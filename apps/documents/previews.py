"""Drawing a PDF or cleaning an HTML page, in a process of its own, as a small file can take hours.

Run as a program, this module takes a job, a workspace, a path and a page's number as arguments.
"""

import os
import resource
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import apps
from apps.errors import Refusal
from apps.media import Unfit
from apps.workspaces import files
from apps.workspaces.workspace import Workspace

MAX_SECONDS = 20
MAX_MEMORY_BYTES = 2**30
MAX_PDF_BYTES = 200 * 2**20
PAGE_PIXELS = 2000
"""Of a page's longer side."""

_REFUSED = 3
_processes = threading.BoundedSemaphore(3)


def count_pages(workspace: Workspace, path: str) -> int:
    return int(_run("count", workspace, path))


def draw_page(workspace: Workspace, path: str, number: int) -> bytes:
    """Return a page as a PNG. Phones show no PDF within a page, and a picture has no links."""
    return _run("draw", workspace, path, number)


def web_page(workspace: Workspace, path: str) -> bytes:
    """Return an HTML file with its pictures and styles, and with nothing that acts."""
    return _run("clean", workspace, path)


def _run(job: str, workspace: Workspace, path: str, number: int = 0) -> bytes:
    files.open_file(workspace, path).close()  # The usual refusals need no process.
    with _processes:
        done = subprocess.run(
            [sys.executable, "-m", __name__, job, workspace.base.absolute(), path, str(number)],
            # `-m` imports from the working directory, so that must be this program's own.
            cwd=Path(apps.__file__).parents[1],
            # None of the server's keys.
            env={k: v for k, v in os.environ.items() if k.startswith(("PYTHON", "L", "HOME"))},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
    if not done.returncode:
        return done.stdout
    reasons = {
        _REFUSED: done.stdout.decode(errors="replace"),
        -signal.SIGALRM: f"it takes over {MAX_SECONDS} seconds",
    }
    reason = reasons.get(done.returncode, "it is damaged, or takes too much memory")
    raise Refusal(f"{path} can't be previewed: {reason.removesuffix('.')}.")


def _open_pdf(workspace: Workspace, path: str) -> Any:
    import pypdfium2

    file = files.open_file(workspace, path)
    if os.fstat(file.fileno()).st_size > MAX_PDF_BYTES:
        raise Unfit(f"it is over {MAX_PDF_BYTES // 2**20} MB")
    try:
        document = pypdfium2.PdfDocument(file)
    except pypdfium2.PdfiumError as error:
        is_locked = error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD
        raise Unfit("it needs a password" if is_locked else "it is damaged, or no PDF") from None
    document.init_forms()  # or what was filled in would not be drawn
    return document


def _do(job: str, workspace: Workspace, path: str, number: int) -> bytes:
    if job == "clean":
        from apps.documents import web_pages

        return web_pages.self_contained(workspace, path).encode()
    document = _open_pdf(workspace, path)
    if job == "count":
        return b"%d" % len(document)
    if not 1 <= number <= len(document):
        raise Unfit(f"it has no page {number}")
    page = document[number - 1]
    image = page.render(scale=PAGE_PIXELS / max(page.get_size())).to_pil()
    image.save(output := BytesIO(), "PNG", compress_level=3)
    return output.getvalue()


def main() -> None:
    signal.alarm(MAX_SECONDS)
    with suppress(ValueError, OSError):  # macOS refuses, as does a lower limit of the operator's
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    job, base, path, number = sys.argv[1:]
    try:
        sys.stdout.buffer.write(_do(job, Workspace(Path(base)), path, int(number)))
    except (Unfit, Refusal) as reason:
        sys.stdout.buffer.write(str(reason).encode())
        sys.exit(_REFUSED)


if __name__ == "__main__":
    main()
