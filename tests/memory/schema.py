from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from memory.catalog.tables import metadata


def differences(engine):
    """Between a migrated database and `memory.tables`. The engine is closed afterwards."""
    with engine.connect() as connection:
        found = compare_metadata(MigrationContext.configure(connection), metadata)
    engine.dispose()
    return found
