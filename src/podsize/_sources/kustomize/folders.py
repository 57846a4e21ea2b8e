"""Which folders are overlays. Every run asks this, so it imports little."""

import os

from podsize._system.checkout import Checkout

KUSTOMIZATION_FILES = ("kustomization.yaml", "kustomization.yml", "Kustomization")


def kustomizations_in(folder: str, checkout: Checkout) -> list[str]:
    """Return a folder's kustomization files.

    A link that leads outside is among them, so that reading it says why it is refused.
    """
    if not checkout.holds(folder):
        return []
    files = (name if folder == "." else os.path.join(folder, name) for name in KUSTOMIZATION_FILES)
    return [file for file in files if not checkout.holds(file) or checkout.is_file(file)]
