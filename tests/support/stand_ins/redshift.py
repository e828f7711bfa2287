"""The real driver reaches PostgreSQL, through a relay that drops the start-up parameters which only Redshift knows."""

import re
import select
import socket
import struct
from contextlib import suppress

from tests.support.stand_ins.on_postgres import StandIn

_VERSION = re.compile(rb"(?<=server_version\0)[^\0]+")
_WORDS = {b"collate(": b"as_case(", b"current_namespace": b"'the-only-server'", b"varbyte(200)": b"bytea"}
_BYTEA = struct.pack(">ihi", 17, -1, -1)  # its id, length and size, in a row's description


def _with_varbytes(row, places, sends_digits):
    """A row's message, in which each bytea has lost PostgreSQL's notation."""
    done, at = row[:2], 2
    for place in range(int.from_bytes(row[:2])):
        [size] = struct.unpack_from(">i", row, at)
        value, at = row[at + 4 : at + 4 + max(size, 0)], at + 4 + max(size, 0)
        if place in places and size > 0:
            value = value[2:] if sends_digits else bytes.fromhex(value[2:].decode())
        done += struct.pack(">i", size if size < 0 else len(value)) + value
    return done


class Redshift(StandIn):
    engine, query = "redshift", "?ssl=false"
    settings = "-c standard_conforming_strings=off -c escape_string_warning=off"
    varbyte_size, sends_digits = 200, True  # of every bytea
    definitions = """
    create function from_hex(text) returns bytea return decode($1, 'hex');
    create function to_hex(bytea) returns text language plpgsql strict
        as $$begin assert length($1) < 32768, 'Result size exceeds limit'; return encode($1, 'hex'); end$$;
    create function strtol(text, int) returns bigint return ('x' || lpad($1, 16, '0'))::bit(64)::bigint;
    create function as_case(text, text) returns text return $1;
    create function sha2(text, int) returns text return encode(sha256(convert_to($1, 'UTF8')), 'hex');
    """

    def serve(self, client):
        [size] = struct.unpack(">i", client.recv(4))
        words = client.recv(size - 4, socket.MSG_WAITALL)[4:].decode().split("\0")
        asked = dict(zip(words[::2], words[1::2], strict=False))
        given = ["user", asked["user"], "database", self.home.name, "options", self.options(asked["database"]), "", ""]
        body = "\0".join(given).encode()
        with socket.create_connection(("127.0.0.1", self.home.server.port)) as server, suppress(OSError):
            server.sendall(struct.pack(">ii", len(body) + 8, 3 << 16) + body)
            for each in (client, server):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            answers = self.answers()
            next(answers)
            while data := (ready := select.select([client, server], [], [])[0][0]).recv(2**16):
                if ready is server:
                    client.sendall(answers.send(data))
                    continue
                for theirs, ours in _WORDS.items():
                    data = data.replace(theirs, ours.ljust(len(theirs)))  # a message must keep its length
                server.sendall(data)

    def answers(self):
        """Is sent PostgreSQL's bytes, and yields the messages that they complete, as Redshift's."""
        waiting, done, varbytes = b"", [], []
        while True:
            waiting += yield b"".join(done)
            done, at = [], 0
            while len(waiting) >= at + 5 and len(waiting) >= (end := at + 1 + int.from_bytes(waiting[at + 1 : at + 5])):
                kind, body, at = waiting[at : at + 1], waiting[at + 5 : end], end
                if kind == b"S":
                    body = _VERSION.sub(b"8.0.2", body)
                elif kind == b"T":
                    types = re.findall(rb"(?s)[^\0]*\0.{6}(.{10})..", body[2:])
                    varbytes = [place for place, each in enumerate(types) if each == _BYTEA]
                    body = body.replace(_BYTEA, struct.pack(">ihi", 6551, -1, self.varbyte_size + 4))
                elif kind == b"D" and varbytes:
                    body = _with_varbytes(body, varbytes, self.sends_digits)
                done.append(kind + struct.pack(">i", len(body) + 4) + body)
            waiting = waiting[at:]
