import bz2
import gzip
import io
import lzma
import tarfile
import tracemalloc
import zipfile

import pytest

from qfs.core.errors import InputError, TooLargeError
from qfs.data import formats

TEXT = b"x,kind\n1.5,a\n2.5,b\n"


def zipped(content, names=("folder/", "folder/table.csv", "__MACOSX/._table.csv")):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content if name.endswith("/table.csv") else b"")
    return packed.getvalue()


each_packer = pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lzma.compress, zipped], ids=["gz", "bz2", "xz", "zip"]
)


@each_packer
def test_a_compressed_table_is_read_whatever_its_name(read, pack):
    assert read(pack(TEXT)).frame.to_dict("list") == {"x": [1.5, 2.5], "kind": ["a", "b"]}


@each_packer
def test_a_file_that_was_cut_short_is_refused(read, pack):
    with pytest.raises(InputError, match="cannot be unpacked"):
        read(pack(TEXT)[:-12])


@each_packer
def test_a_file_that_unpacks_past_the_limit_is_refused(read, pack, monkeypatch):
    monkeypatch.setattr(formats, "MAX_BYTES", 1 << 20)
    with pytest.raises(TooLargeError, match="unpacks to over 1 MiB"):
        read(pack(b"1" * (1 << 20) + b"\n"))


def test_a_bomb_is_refused_without_being_held_in_memory(read, monkeypatch):
    monkeypatch.setattr(formats, "MAX_BYTES", 32 << 20)
    bomb = gzip.compress(b"0" * (1 << 20)) * 4096
    tracemalloc.start()
    try:
        with pytest.raises(TooLargeError):
            read(bomb)
        assert tracemalloc.get_traced_memory()[1] < 16 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("filler", [b",", b"\n"])
def test_cells_are_counted_before_they_are_split(read, monkeypatch, filler):
    monkeypatch.setattr(formats, "MAX_CELLS", 1000)
    with pytest.raises(TooLargeError, match="over 1,000 cells"):
        read(gzip.compress(TEXT + filler * 1000))


def test_an_archive_of_several_files_is_refused(read):
    with pytest.raises(InputError, match="archive of 'train.csv', 'test.csv'. Unpack it"):
        read(zipped(TEXT, ["train.csv", "test.csv"]))
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("table.csv"))
    with pytest.raises(InputError, match="tar archive. Unpack it"):
        read(packed.getvalue())
