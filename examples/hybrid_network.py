"""A small convolutional network on the digits, with a quantum layer and without one.

The trained hybrid network then runs on a simulated noisy device. Needs the extra `torch`.
"""

import argparse

import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

import qfs
from qfs.torch import QuantumLayer

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--device", default="profile:iqm_garnet")
parser.add_argument("--quick", action="store_true", help="train briefly")
arguments = parser.parse_args()

WIDTH = 6
images, labels = load_digits(return_X_y=True)
parts = train_test_split(images.reshape(-1, 1, 8, 8) / 16, labels, stratify=labels, random_state=0)
X, X_test, y, y_test = map(torch.tensor, parts)


def network(quantum, backend=None):
    torch.manual_seed(0)
    convolution = [nn.Conv2d(1, 8, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()]
    first, last = nn.Linear(72, WIDTH), nn.Linear(WIDTH, 10)
    middle = (
        [QuantumLayer("angle", qfs.LayeredAnsatz(1), WIDTH, backend=backend)] if quantum else []
    )
    return nn.Sequential(*convolution, first, *middle, last).double()


def trained(model):
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(3 if arguments.quick else 40):
        for batch in torch.randperm(len(X)).split(64):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(X[batch]), y[batch]).backward()
            optimizer.step()
    return model


@torch.no_grad()
def report(name, model):
    print(f"{name}: {(model(X_test).argmax(dim=1) == y_test).double().mean():.3f}")


print(f"Accuracy on {len(y_test)} test images")
report("Without the quantum layer", trained(network(quantum=False)))
hybrid = trained(network(quantum=True))
report("With it, ideal", hybrid)

noisy = network(quantum=True, backend={"noise": arguments.device, "shots": 1000, "seed": 0})
noisy.load_state_dict(hybrid.state_dict())
report(f"With it, simulating {arguments.device}", noisy)
