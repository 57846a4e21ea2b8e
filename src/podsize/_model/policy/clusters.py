"""The policy's word on the clusters that Argo CD deploys to."""

from podsize._model.policy.sections import NonEmptyText, Section


class RegisteredCluster(Section, frozen=True):
    """Its keys mean what they do in one of Argo CD's cluster Secrets."""

    name: NonEmptyText
    server: str = ""
    project: str = ""
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}

    def __hash__(self) -> int:
        return hash((self.name, self.server))
