"""Calls to a pyarrow Flight server on loopback. client.c makes and reads every message of the
client, and grpcio carries them as raw bytes."""

import struct

import grpc
import pyarrow as pa
import pytest
import samples
from pyarrow import flight

SERVICE = "/arrow.flight.protocol.FlightService/"
SECONDS = 30


class Password(flight.ServerAuthHandler):
    def authenticate(self, outgoing, incoming):
        if incoming.read() != b"sesame":
            raise flight.FlightUnauthenticatedError("wrong password")
        outgoing.write(b"token-1")

    def is_valid(self, token):
        if token != b"token-1":
            raise flight.FlightUnauthenticatedError("wrong token")
        return b"tester"


class Server(flight.FlightServerBase):
    def __init__(self):
        super().__init__("grpc://127.0.0.1:0", auth_handler=Password())
        self.batches = {}

    def do_put(self, context, descriptor, reader, writer):
        kept = self.batches[b"/".join(descriptor.path)] = []
        for batch, app_metadata in reader:
            if batch is not None:
                batch.validate(full=True)
                kept.append(batch)
            writer.write(pa.py_buffer(b"got " + app_metadata.to_pybytes()))

    def do_get(self, context, ticket):
        name, codec = ticket.ticket.decode().split()
        batches = self.batches[name.encode()]
        options = pa.ipc.IpcWriteOptions(
            compression=None if codec == "none" else codec, emit_dictionary_deltas=True
        )
        reader = pa.RecordBatchReader.from_batches(batches[0].schema, batches)
        return flight.RecordBatchStream(reader, options=options)

    def do_exchange(self, context, descriptor, reader, writer):
        writer.begin(reader.schema)
        for batch, app_metadata in reader:
            if batch is None:
                writer.write_metadata(app_metadata)
            else:
                writer.write_with_metadata(batch, app_metadata)


@pytest.fixture(scope="module")
def client(run, build_program):
    program = build_program("tests/interop/flight/client.c")
    return lambda *arguments, input=b"": run(program, *arguments, input=input).stdout


@pytest.fixture(scope="module")
def server():
    with Server() as running:
        yield running


@pytest.fixture(scope="module")
def channel(server):
    with grpc.insecure_channel(
        f"127.0.0.1:{server.port}", [("grpc.enable_http_proxy", 0)]
    ) as opened:
        yield opened


def handshake(client, channel, password):
    requests = iter([client("handshake", password)])
    (response,) = channel.stream_stream(SERVICE + "Handshake")(requests, timeout=SECONDS)
    return client("response", input=response).strip()


@pytest.fixture(scope="module")
def call(client, channel):
    """call(method, requests) gives the responses. On the wire one request is a stream of one."""
    headers = [("auth-token-bin", handshake(client, channel, "sesame"))]
    return lambda method, requests: list(
        channel.stream_stream(SERVICE + method)(iter(requests), metadata=headers, timeout=SECONDS)
    )


def split(data):
    while data:
        (size,) = struct.unpack_from("<I", data)
        yield data[4 : 4 + size]
        data = data[4 + size :]


def join(frames):
    return b"".join(struct.pack("<I", len(frame)) + frame for frame in frames)


def frames_of(client, batches, path, codec="none"):
    samples.save(path, batches)
    return split(client("put", path, path.stem, samples.CODECS.index(codec)))


def contents(batches):
    return [(batch.schema, samples.rows(pa.table(batch))) for batch in batches]


def check_put_and_get(client, server, call, folder, batches, codec):
    results = call("DoPut", frames_of(client, batches, folder / "größe.arrows", codec))
    said = [client("result", input=result).decode() for result in results]
    assert said == [*(f"got batch {i}\n" for i in range(len(batches))), "got end\n"]
    assert contents(server.batches["tables/größe".encode()]) == contents(batches)
    frames = call("DoGet", [client("ticket", f"tables/größe {codec}")])
    client("get", folder / "back.arrows", input=join(frames))
    assert contents(pa.ipc.open_stream(folder / "back.arrows")) == contents(batches)


def test_the_server_reads_our_handshake(client, channel):
    assert handshake(client, channel, "sesame") == b"token-1"
    with pytest.raises(grpc.RpcError, match="wrong password"):
        handshake(client, channel, "barley")


@pytest.mark.parametrize("codec", samples.CODECS)
def test_every_type_goes_there_and_back(client, server, call, tmp_path, codec):
    # pyarrow 23 crashes when it compresses an empty sparse union that it got from any client.
    lengths = (70, 0, 1, 300) if codec == "none" else (70, 1, 300)
    batches = list(samples.table(list(samples.TYPES), lengths).to_reader())
    check_put_and_get(client, server, call, tmp_path, batches, codec)


def test_dictionaries_grow_and_are_replaced(client, server, call, tmp_path):
    words = [["a", "b"], ["a", "b", "c"], ["z"]]
    batches = [pa.record_batch({"word": pa.array(some).dictionary_encode()}) for some in words]
    check_put_and_get(client, server, call, tmp_path, batches, "none")


def test_app_metadata_comes_back(client, call, tmp_path):
    batches = [pa.record_batch({"n": [1, None, i]}) for i in range(2)]
    frames = call("DoExchange", frames_of(client, batches, tmp_path / "echo.arrows"))
    assert client("get", tmp_path / "back.arrows", input=join(frames)) == b"batch 0\nbatch 1\nend\n"
    assert list(pa.ipc.open_stream(tmp_path / "back.arrows")) == batches


def test_descriptors_agree(client):
    theirs = flight.FlightDescriptor.for_path("a", "größe").serialize()
    assert client("descriptor", input=theirs).decode() == "a\ngröße\n"
    assert flight.FlightDescriptor.deserialize(client("command", "SELECT 1")).command == b"SELECT 1"
