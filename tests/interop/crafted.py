"""Builds files that no library would write, for the checks of the limits."""

import shutil
import struct
from pathlib import Path

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"


def copied(fixture):
    return Path(shutil.copytree(FIXTURES / fixture, Path(fixture).name))


def sparse(name, start, size, end=b""):
    """A file of zeros between two ends, which takes no room."""
    with Path(name).open("wb") as file:
        file.write(start)
        file.truncate(size)
        file.seek(size)
        file.write(end)
    return name


def safetensors(header):
    return struct.pack("<Q", len(header)) + header + b"x"


def gguf(tensors, keys):
    return b"GGUF" + struct.pack("<IQQ", 3, tensors, keys)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    """A protobuf field that holds an integer or bytes."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def onnx(graph):
    return field(1, 8) + field(7, graph)


def _crc_of_byte(crc):
    for _ in range(8):
        crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc


_CRC_TABLE = [_crc_of_byte(byte) for byte in range(256)]


def masked_crc(data):
    """The checksum of LevelDB's blocks and of TensorBoard's records."""
    crc = 0xFFFFFFFF
    for byte in data:
        crc = _CRC_TABLE[(crc ^ byte) & 255] ^ crc >> 8
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def table(entries):
    """A LevelDB table, as TensorFlow's index is."""

    def block(pairs):
        body = b"".join(b"\0" + varint(len(key)) + varint(len(value)) + key + value for key, value in pairs)
        return body + struct.pack("<II", 0, 1)

    def sealed(body):
        return body + b"\0" + masked_crc(body + b"\0")

    data, filters = block(entries), block([])
    index = block([(b"\xff", varint(0) + varint(len(data)))])
    handles = varint(len(data) + 5) + varint(len(filters)) + varint(len(data) + len(filters) + 10) + varint(len(index))
    footer = handles.ljust(40, b"\0") + struct.pack("<Q", 0xDB4775248B80FB57)
    return sealed(data) + sealed(filters) + sealed(index) + footer


def event(*tags):
    """A TensorBoard record with a number for each tag."""
    values = b"".join(field(1, field(1, tag) + b"\x15" + struct.pack("<f", 1)) for tag in tags)
    body = field(2, 1) + field(5, values)
    length = struct.pack("<Q", len(body))
    return length + masked_crc(length) + body + masked_crc(body)
