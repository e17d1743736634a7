"""Limits that hold for every kind of job. docs/limits.md lists them with those of each kind."""

MIB = 1 << 20

MAX_COLUMNS = 2_000
MAX_CELLS = 125_000_000  # rows times columns: 1 GB of numbers
MAX_NAME_LENGTH = 500
MAX_HEAD_ROWS = 1_000  # a file's table must start within these
MAX_SECONDS = 30 * 24 * 3600.0
MAX_GENERATIONS = 10**9
MAX_OPEN_JOBS = 1_000
MAX_WORKERS = 4_096

MAX_ISLANDS_PER_TURN = 16
MAX_POPULATION = 65_536
MAX_POPULATION_BYTES = 32 * MIB  # unpacked

CHUNK_BYTES = MIB
MAX_BLOB_BYTES = 8 * MAX_CELLS + 16 * MIB
MAX_SPEC_BYTES = MIB
MAX_MESSAGE_BYTES = 15 * MIB  # RabbitMQ closes the channel past 16 MiB
MAX_REPORT_BYTES = 9 * MIB  # in base64 and beside a spec, it must fit in a message when it is leased again
