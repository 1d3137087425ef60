"""What /metrics reports."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

_SECONDS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)


class Metrics:
    def __init__(self) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"codepick_{name}", meaning, labels, registry=registry)

        self.requests = counter("requests", "Requests; 499 if the client left.", "route", "status")
        self.chats = counter("chats", "Chats by what became of them.", "outcome")
        self.candidates = counter("candidates", "Candidates ranked or checked.")
        self.tokens = counter("upstream_tokens", "Tokens spent on best-of-N.", "kind")
        self.queued = Gauge("codepick_queue_length", "Requests under way.", registry=registry)
        self.seconds = Histogram(
            "codepick_request_seconds",
            "Time to the end of the response.",
            ["route"],
            buckets=_SECONDS,
            registry=registry,
        )
