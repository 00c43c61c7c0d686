"""A FUSE filesystem that takes requests and, on demand, leaves them unanswered.

Nothing can end a thread that waits for such an answer, which makes it the worst of dead servers.
It shows the folder `backing` at `mount`, in a mount namespace of its own.
"""

import errno
import os
import sys
import time
from pathlib import Path

SWITCH = "unanswered"


class FailingFilesystem:
    def __init__(self, spawn):
        self.backing, self.mount = Path("backing").absolute(), Path("mount").absolute()
        self.backing.mkdir()
        self.mount.mkdir()
        self.switch = Path(SWITCH).absolute()
        self.server = spawn(["unshare", "--mount", sys.executable, __file__, self.backing,
                             self.mount, self.switch])
        # A command prefix. The test itself never touches the mount.
        self.inside = ["nsenter", "--target", str(self.server.pid), "--mount",
                       f"--wdns={Path.cwd()}"]

    def is_mounted(self):
        assert self.server.poll() is None, "the filesystem could not be mounted"
        return str(self.mount) in Path(f"/proc/{self.server.pid}/mountinfo").read_text()

    def stop_answering(self):
        self.switch.touch()

    def answer_slowly(self):
        self.switch.with_suffix(".slow").touch()

    def answer_again(self):
        self.switch.unlink()


def serve(backing, mount, switch):
    import fusepy

    def fields(status, prefix):
        return {name: getattr(status, name) for name in dir(status) if name.startswith(prefix)}

    operations = {
        "getattr": lambda path, _: fields(os.lstat(path), "st_"),
        "statfs": lambda path: fields(os.statvfs(path), "f_"),
        "readdir": lambda path, _: os.listdir(path),
        "readlink": os.readlink, "mkdir": os.mkdir, "unlink": os.unlink, "open": os.open,
        "rename": lambda path, new: os.rename(path, backing + new),
        "link": lambda path, old: os.link(backing + old, path),
        "create": lambda path, mode: os.open(path, os.O_CREAT | os.O_RDWR, mode),
        "truncate": lambda path, size, _=None: os.truncate(path, size),
        "read": lambda _, size, offset, fd: os.pread(fd, size, offset),
        "write": lambda _, data, offset, fd: os.pwrite(fd, data, offset),
        "release": lambda _, fd: os.close(fd),
    }

    class Passthrough(fusepy.Operations):
        def __call__(self, name, path, *arguments):
            while os.path.exists(switch):
                time.sleep(0.01)
            if os.path.exists(f"{switch}.slow"):
                time.sleep(0.04)
            if name not in operations:
                return super().__call__(name, path, *arguments)
            try:
                return operations[name](backing + path, *arguments)
            except OSError as error:
                raise fusepy.FuseOSError(error.errno or errno.EIO)

    # Only contents are cached, so that programs keep running when all else has to wait.
    fusepy.FUSE(Passthrough(), mount, foreground=True, allow_other=True, kernel_cache=True,
                use_ino=True, attr_timeout=0, entry_timeout=0)


if __name__ == "__main__":
    serve(*sys.argv[1:])
