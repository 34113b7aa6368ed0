"""Files that an operating system or an open spreadsheet leaves in any folder, unasked."""


def is_system_file(name: str) -> bool:
    """Judges a file by its own name. All that macOS puts in a zip file's `__MACOSX` folder begins with `._`."""
    return name.startswith(("._", "~$", ".~lock.")) or name.lower() in (".ds_store", "thumbs.db", "desktop.ini")
