"""A folder for temporary files. `tempfile` takes longer to import than Python to start."""

import os


class ScratchFolder:
    def __enter__(self) -> str:
        parent = os.environ.get("TMPDIR", "")
        name = f"passmgr-{os.urandom(8).hex()}"
        self._path = os.path.join(parent if os.access(parent, os.W_OK) else "/tmp", name)
        os.mkdir(self._path, 0o700)
        return self._path

    def __exit__(self, *_exception: object) -> None:
        try:
            os.rmdir(self._path)
        except OSError:
            import shutil

            shutil.rmtree(self._path, ignore_errors=True)
