"""A small convolutional network on Fashion-MNIST whose last layer is a map.

Run it from the checkout with `python -m examples.fashion_convnet`. It needs the torch extra and
Debian's dataset-fashion-mnist, and uses a GPU if there is one.
"""

import argparse

import numpy as np
import torch
from torch import nn

import crsom
from benchmarks.datasets import load, splits
from crsom.torch import MapLayer

GARMENTS = np.array(
    ["T-shirt", "Trouser", "Pullover", "Dress", "Coat", "Sandal", "Shirt", "Sneaker", "Bag", "Boot"]
)
BATCH, DIMENSIONS = 128, 16


def convolution(before, after):
    return [nn.Conv2d(before, after, 3, padding=1, bias=False), nn.BatchNorm2d(after), nn.ReLU()]


def train(images, labels, epochs):
    """Return the trained encoder and its map layer."""
    encoder = nn.Sequential(
        *convolution(1, 16),
        nn.MaxPool2d(2),
        *convolution(16, 32),
        *convolution(32, 32),
        nn.MaxPool2d(2),
        *convolution(32, 64),
        nn.Flatten(),
        nn.Dropout(0.25),
        nn.Linear(64 * 7 * 7, 128),
        nn.BatchNorm1d(128),
        nn.ReLU(),
        nn.Linear(128, DIMENSIONS),
    ).to(images.device, memory_format=torch.channels_last)
    layer = MapLayer(DIMENSIONS, len(GARMENTS), (20, 20)).to(images.device)
    layer.lay_out(encoder(images[:1000]))

    groups = [encoder.parameters(), [layer.prototypes], [layer.values]]
    optimiser = torch.optim.Adam([{"params": group} for group in groups], betas=(0.9, 0.99))
    batches = torch.cat([torch.randperm(len(images)) for _ in range(epochs)]).split(BATCH)
    rates = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, [0.003, 0.015, 0.2], len(batches), pct_start=0.15, cycle_momentum=False
    )
    for step, batch in enumerate(batches):
        layer.schedule(step / len(batches))
        optimiser.zero_grad()
        layer.loss(encoder(images[batch]), labels[batch]).backward()
        optimiser.step()
        rates.step()
    return encoder.eval(), layer


def main(X_train, y_train, X_test, y_test, epochs, out):
    """Train on rows of 784 pixels, and write the report on the held-out ones."""
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    train_images, test_images = (
        torch.tensor(np.asarray(X, np.float32) / 255, device=device).reshape(-1, 1, 28, 28)
        for X in (X_train, X_test)
    )
    encoder, layer = train(train_images, torch.tensor(y_train, device=device).long(), epochs)
    with torch.no_grad():
        train_points, test_points = (
            torch.cat([encoder(part) for part in images.split(500)]).numpy(force=True)
            for images in (train_images, test_images)
        )
    model = layer.to_estimator(train_points, GARMENTS[y_train], classes=GARMENTS)
    report = crsom.explore(model, test_points, GARMENTS[y_test], title="Fashion-MNIST")
    report.save(out)
    print(f"On {device}: {report.verdict} See {out}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--out", default="fashion.map.html")
    options = parser.parse_args()
    main(*next(splits(load("fashion_mnist", "."))), options.epochs, options.out)
