"""Packs files, given as contents by name, with Python's own modules."""

import io
import tarfile
import zipfile
from functools import partial


def zip_of(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return packed.getvalue()


def tar_of(files, compression="", layout=tarfile.PAX_FORMAT):
    """A content that is a pair is a kind of link and its target."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=f"w:{compression}", format=layout) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                (entry.type, entry.linkname), content = content, b""
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


KINDS = {"zip": zip_of, "stored.zip": partial(zip_of, method=zipfile.ZIP_STORED), "tar": tar_of,
         "tar.gz": partial(tar_of, compression="gz", layout=tarfile.GNU_FORMAT),
         "tar.xz": partial(tar_of, compression="xz"), "tar.bz2": partial(tar_of, compression="bz2")}
