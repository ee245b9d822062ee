"""A copy of the newest replay rows on the GPU, so that a batch is gathered there."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cd3t.data.episodes import COLUMNS, Columns, Episodes
from cd3t.kernels.graphs import bucket


class DeviceReplay:
    """Serves batches that are padded to a few fixed sizes, and never waits for the device.

    The host's replay stays the whole record. A batch with an episode that did not fit on the
    device, or that came from a checkpoint, is sent from the host.
    """

    def __init__(self, device: torch.device, most_rows: int, most_bytes: int, longest: int) -> None:
        self.device, self.longest = device, longest
        self._most_rows, self._most_bytes = most_rows, most_bytes
        self._ring: dict[str, Tensor] = {}  # one row more than `_capacity`: the zeros that pad
        self._capacity = 0
        self._held = range(0)  # serial numbers

    def add(self, block: Columns) -> None:
        serial = block["serial"]
        if not self._ring:
            row_bytes = sum(block[field][0].nbytes for field in COLUMNS)
            self._capacity = max(min(self._most_rows, self._most_bytes // row_bytes), 1)
            self._held = range(serial[0], serial[0])
            for field in COLUMNS:
                row = torch.from_numpy(block[field][:1]).to(self.device)
                self._ring[field] = row.new_zeros(self._capacity + 1, *row.shape[1:])
        newest = slice(-self._capacity, None)
        places = self._send(serial[newest] % self._capacity)
        for field, ring in self._ring.items():
            ring.index_copy_(0, places, self._send(block[field][newest]))
        end = serial[-1] + 1
        self._held = range(max(self._held.start, end - self._capacity), end)

    def batch(self, sample: Sequence[Columns]) -> Episodes:
        serial = np.concatenate([episode["serial"] for episode in sample])
        padding = bucket(len(serial)) - len(serial)
        if int(serial.min()) in self._held:
            places = np.append(serial % self._capacity, np.full(padding, self._capacity))
            on_device = self._send(places)
            tensors = {field: ring.index_select(0, on_device) for field, ring in self._ring.items()}
        else:
            tensors = {}
            for field in COLUMNS:
                parts = [episode[field] for episode in sample]
                zeros = np.zeros((padding, *parts[0].shape[1:]), parts[0].dtype)
                tensors[field] = self._send(np.concatenate([*parts, zeros]))
        lengths = self._send(np.array([len(episode["time"]) for episode in sample]))
        return Episodes(**tensors, lengths=lengths, longest=self.longest, ids=None)

    def _send(self, array: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(array)
        if self.device.type == "cuda":
            tensor = tensor.pin_memory()  # a copy from ordinary memory waits for the device
        return tensor.to(self.device, non_blocking=True)
