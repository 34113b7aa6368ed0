"""Who may use a local store: its folder's owner and group, whatever the umask of whoever writes to it."""

import os
import stat
import sys
from contextlib import suppress

NEW_FOLDER, NEW_FILE = 0o770, 0o660
"""The most that is ever allowed. The umask narrows these for a new store's own folder, and for files outside one."""


def follow(descriptor: int, model: os.stat_result) -> None:
    """Give a new, open file or folder the group and permissions of `model`, less those of others."""
    if sys.platform == "win32":  # On Windows it inherits the folder's access list.
        return
    # Only root can give a file away, and only a member can give it to a group.
    with suppress(OSError):
        os.fchown(descriptor, model.st_uid if os.geteuid() == 0 else -1, model.st_gid)
    own = os.fstat(descriptor)
    mode = model.st_mode & (NEW_FOLDER | stat.S_ISGID if stat.S_ISDIR(own.st_mode) else NEW_FILE)
    if own.st_gid != model.st_gid:
        mode &= ~stat.S_IRWXG
    with suppress(OSError):  # Some drives fix the permissions of all their files, and refuse in various ways.
        os.fchmod(descriptor, mode)
