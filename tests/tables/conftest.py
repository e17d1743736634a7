import pytest

from skerry.tables import as_table
from skerry_shared.data.reading import Reading


@pytest.fixture
def read(tmp_path):
    def read(content, job=None, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return as_table(path, job or Reading(**options))

    return read
