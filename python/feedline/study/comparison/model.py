"""The model that runs beside the loader. It trains for real, towards nothing."""

import torch
import torchvision
from torch import nn

from feedline.errors import Error

# Cheap enough to leave a CPU's loader something to do.
SMALL = "small"


def check_name(name: str) -> None:
    if name != SMALL and name not in torchvision.models.list_models(torchvision.models):
        raise Error(
            f"There is no model {name!r}. Give --model `{SMALL}`, or the name of one of "
            "torchvision's classifiers, such as resnet50."
        )


def _network(name: str) -> nn.Module:
    if name != SMALL:
        network: nn.Module = torchvision.models.get_model(name, weights=None)
        return network
    return nn.Sequential(
        *(nn.Conv2d(3, 16, 8, stride=8), nn.ReLU(), nn.Conv2d(16, 32, 3, stride=2, padding=1)),
        *(nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, 10)),
    )


class Model:
    def __init__(self, name: str, device: torch.device) -> None:
        self._device = device
        self._network = _network(name).to(device)
        # The weights hardly move, so the losses of two arms differ only as their pixels do.
        self.optimizer = torch.optim.SGD(self._network.parameters(), lr=1e-6, momentum=0.9)

    def learn(self, pixels: torch.Tensor) -> None:
        """All of a step but the optimizer's. A clip's frames count as images."""
        self.optimizer.zero_grad()
        with torch.autocast(self._device.type, enabled=self._device.type == "cuda"):
            scores = self._network(pixels.flatten(0, -4))
            # Inception and GoogLeNet give further heads' scores too.
            scores = scores if isinstance(scores, torch.Tensor) else scores[0]
            loss = -scores.log_softmax(1)[:, 0].mean()
        loss.backward()
