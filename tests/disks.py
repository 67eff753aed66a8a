"""A small file system that really fills up. Mounting one takes Linux and root."""

import subprocess
from contextlib import contextmanager, suppress


class NoDiskError(RuntimeError):
    """This user may not mount a file system."""


@contextmanager
def small_disk(folder, megabytes):
    folder.mkdir(parents=True)
    try:
        mount = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]
        subprocess.run(mount, check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError):
        raise NoDiskError("mounting a tmpfs is not allowed here") from None
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    """Takes every free byte, as another program might. Returns the file that holds them."""
    with suppress(OSError), (path := disk / "filler").open("ab", buffering=0) as file:
        while file.write(bytes(1 << 16)):
            pass
    return path
