"""The `spamfilter` command with one more protocol: each `VERB MESSAGE` line gets a reply line."""

from spamfilter.delivery.protocols import PROTOCOLS


async def handle_connection(connection, service):
    while line := await connection.read_line(connection.limits.max_message_bytes):
        verb, _, message = line.partition(b" ")
        if verb == b"classify":
            reply = (await service.classify(message)).label
        elif verb == b"explain":
            reply = (await service.explain(message)).contributions[0].text
        else:
            reply = await service.learn(message, verb.decode())
        await connection.send_reply(f"{reply}\n".encode())


if __name__ == "__main__":
    PROTOCOLS["line"] = "line_protocol:handle_connection"

    from spamfilter.cli.main import main

    main()
