"""What a process and its helper say to each other. Each header is followed by as many bytes as it says."""

import struct

REQUEST = struct.Struct("!16sdI")  # the file's kind, the processor seconds that it may take, and its size
ANSWER = struct.Struct("!dI")  # the processor seconds that it took, and the size of its packed contents
ANSWER_BYTES = 5 * 2**20
