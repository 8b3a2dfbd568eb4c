"""The objects of a workspace's own git repository.

Single objects are loose files, read and written here, as a process for each would be far too
slow. Many at once go into a pack, and packs are left to git.
"""

import hashlib
import os
import re
import subprocess
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import IO, cast

from apps.workspaces import git, reserve
from apps.workspaces.errors import Missing, WorkspaceError
from apps.workspaces.workspace import Workspace

CHUNK_BYTES = 2**20
MAX_LOOSE = 200
"""How many files one snapshot stores loose. The rest share a pack, which is faster and smaller."""
_ID = re.compile("[0-9a-f]{40}")
_PRIVATE = "private-files"
_PRIVATE_MARK = re.compile(r"(\w{40}) (\w+) (\d+)\.")  # a line that a crash cut off has no dot
_PACKING = ("-c", "pack.compression=1", "-c", "core.fsync=none")


class Store:
    def __init__(self, git_dir: Path, processes: ExitStack) -> None:
        self.git_dir, self._processes = git_dir, processes
        self._folder = f"{git_dir}/objects"
        self._packed: set[str] = set()
        self._is_packing, self._new_blobs = False, 0

    def add(self, data: bytes, kind: str = "blob") -> str:
        whole = _header(kind, len(data)) + data
        name = hashlib.sha1(whole).hexdigest()
        if name in self._packed:
            return name
        with suppress(FileNotFoundError):
            # A power cut can leave an empty file.
            if self._path(name).stat().st_size:
                return name
        self._new_blobs += kind == "blob" and self._is_packing
        if kind != "blob" or self._new_blobs <= MAX_LOOSE:
            return self._write([whole], checks_room=kind == "blob")
        if self._new_blobs % 16 == 0:
            reserve.check_room_for_snapshot(self.git_dir)
        self._fast_import[0].write(b"blob\ndata %d\n%b\n" % (len(data), data))
        return name

    def add_pieces(self, pieces: Iterable[bytes], size: int) -> str:
        """Store a blob that may be too large to hold in memory."""
        if size <= CHUNK_BYTES:
            return self.add(b"".join(pieces))
        return self._write(chain([_header("blob", size)], pieces), checks_room=True)

    @contextmanager
    def packing(self) -> Iterator[None]:
        """Let git compress many blobs on another core. They can't be read before the block ends."""
        self._is_packing = True
        yield
        if self._new_blobs > MAX_LOOSE:
            commands, replies = self._fast_import
            commands.write(b"checkpoint\nprogress stored\n")
            commands.flush()
            if not replies.readline():
                raise WorkspaceError("The workspace's snapshot could not be stored: git failed.")
        self._is_packing, self._new_blobs = False, 0

    def copy_committed(self, other: Path) -> None:
        """Copy the objects of another repository's HEAD, which it has compressed already.

        This runs git on `other`, so the agent must never have had it.
        """
        small = f"--filter=blob:limit={CHUNK_BYTES}"
        options = ("--objects", "--no-object-names", "--missing=allow-any", small)
        # Whatever fails to come this way is stored from its file.
        with suppress(git.GitError):
            names = git.run(other, "rev-list", *options, "HEAD^{tree}").split()
            if len(names) > MAX_LOOSE and _ID.fullmatch(names[0]):
                reserve.check_room_for_snapshot(self.git_dir)
                (packs := Path(self._folder, "pack").absolute()).mkdir(exist_ok=True)
                pack = ("pack-objects", "--quiet", "--window=0", "--delta-base-offset")
                git.run(other, *_PACKING, *pack, packs / "pack", stdin="\n".join(names) + "\n")
                self._packed.update(names)

    def mark_private(self, blob: str, file_name: str, mode: int) -> None:
        """Remember that a file was closed to others, which git's modes can't express."""
        with (self.git_dir / _PRIVATE).open("a") as marks:
            marks.write(f"\n{blob} {os.fsencode(file_name).hex()} {mode:o}.")

    def private_modes(self) -> dict[tuple[str, str], int]:
        """Return the modes given to `mark_private`, by blob and file name."""
        marks = file.read_text() if (file := self.git_dir / _PRIVATE).exists() else ""
        return {
            (blob, os.fsdecode(bytes.fromhex(name))): int(mode, 8)
            for blob, name, mode in _PRIVATE_MARK.findall(marks)
        }

    def read(self, name: str) -> bytes:
        return b"".join(self.chunks(name))

    def size(self, name: str) -> int:
        return int(next(self._inflate(name, 32)).partition(b"\0")[0].split()[1])

    def chunks(self, name: str) -> Iterator[bytes]:
        """Return an object's bytes in pieces. Raise Missing at once if there is none."""
        pieces = self._inflate(name, CHUNK_BYTES)
        return chain([next(pieces).partition(b"\0")[2]], pieces)

    def _path(self, name: str) -> Path:
        return Path(f"{self._folder}/{name[:2]}/{name[2:]}")

    def _write(self, pieces: Iterable[bytes], *, checks_room: bool) -> str:
        digest, deflater = hashlib.sha1(), zlib.compressobj(zlib.Z_BEST_SPEED)
        descriptor, draft = tempfile.mkstemp(prefix="tmp_obj_", dir=self._folder)
        try:
            with os.fdopen(descriptor, "wb") as file:
                for piece in pieces:
                    if checks_room:
                        reserve.check_room_for_snapshot(self.git_dir)
                    digest.update(piece)
                    file.write(deflater.compress(piece))
                file.write(deflater.flush())
            path = self._path(digest.hexdigest())
            path.parent.mkdir(exist_ok=True)
            Path(draft).replace(path)
        except BaseException:
            Path(draft).unlink(missing_ok=True)
            raise
        return digest.hexdigest()

    def _inflate(self, name: str, limit: int) -> Iterator[bytes]:
        """Yield an object in pieces. The first has its header and the start of its content."""
        if not _ID.fullmatch(name):
            raise Missing("That is not the id of anything in a snapshot.")
        inflater = zlib.decompressobj()
        try:
            with self._path(name).open("rb") as file:
                while not inflater.eof:
                    packed = inflater.unconsumed_tail or file.read(2**16)
                    if piece := inflater.decompress(packed, limit):
                        yield piece
                    elif not packed:
                        raise zlib.error
        except FileNotFoundError:
            yield from self._unpack(name)
        except zlib.error as error:
            raise WorkspaceError(f"Part of a snapshot ({name[:10]}) is damaged.") from error

    def _unpack(self, name: str) -> Iterator[bytes]:
        questions, answers = self._cat_file
        questions.write(f"{name}\n".encode())
        questions.flush()
        if len(about := answers.readline().split()) != 3:
            raise Missing(f"Part of a snapshot ({name[:10]}) is no longer on the server's disk.")
        # It is read to its end now, as the caller may ask for another object before it has.
        with tempfile.SpooledTemporaryFile(CHUNK_BYTES, dir=str(self.git_dir)) as file:
            for left in range(size := int(about[2]), 0, -CHUNK_BYTES):
                file.write(answers.read(min(left, CHUNK_BYTES)))
            if answers.read(1) != b"\n":
                raise WorkspaceError(f"Part of a snapshot ({name[:10]}) is damaged.")
            file.seek(0)
            yield _header(about[1].decode(), size) + file.read(CHUNK_BYTES)
            yield from iter(partial(file.read, CHUNK_BYTES), b"")

    @cached_property
    def _cat_file(self) -> tuple[IO[bytes], IO[bytes]]:
        return self._start("cat-file", "--batch")

    @cached_property
    def _fast_import(self) -> tuple[IO[bytes], IO[bytes]]:
        return self._start(*_PACKING, "fast-import", "--depth=0")

    def _start(self, *arguments: str) -> tuple[IO[bytes], IO[bytes]]:
        """Return the input and output of a git process, which ends when the store is closed."""
        process = subprocess.Popen(
            git.command(f"--git-dir={self.git_dir.absolute()}", *arguments),
            bufsize=2**16,
            cwd="/",
            # Otherwise glibc frees and regrows its heap for each object, which triples the time.
            env=git.environment() | {"MALLOC_TOP_PAD_": str(4 * 2**20)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._processes.enter_context(process)
        return cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)


@contextmanager
def opened(workspace: Workspace) -> Iterator[Store]:
    """Yield the workspace's store, and turn a failure of the disk into a refusal."""
    try:
        with ExitStack() as processes:
            yield Store(git.own_repository(workspace), processes)
    except OSError as error:
        raise WorkspaceError(
            f"The workspace's snapshots can't be used: {error.strerror}."
        ) from error


def blob_id(data: bytes) -> str:
    return hashlib.sha1(_header("blob", len(data)) + data).hexdigest()


def _header(kind: str, size: int) -> bytes:
    return f"{kind} {size}\0".encode()
