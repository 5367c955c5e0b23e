import pytest


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, exactly as given, and return its path."""

    def write(content, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture
def small_blocks(monkeypatch):
    """Make a few hundred rows behave as a large file does: a short sample and many blocks."""
    monkeypatch.setattr("crsom.tables.delimited.SAMPLE_CHARACTERS", 1)
    monkeypatch.setattr("crsom.tables.sources.BLOCK_ROWS", 40)
    monkeypatch.setattr("crsom.tables.sources.SNIFFED_BYTES", 256)
