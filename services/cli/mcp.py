"""The command that an assistant starts."""

from services.cli.service import JsonLogs


def mcp(as_json: JsonLogs = False) -> None:
    """Serve the library to an assistant, over MCP on standard input and output."""
    import logging

    from services.hosting.client import connect
    from services.mcp.server import create_server
    from services.monitoring import logs

    logs.configure_logging(logging.WARNING, as_json)
    with connect() as client:
        create_server(client).run()
