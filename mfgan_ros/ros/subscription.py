"""A subscription that takes the QoS and the message type that its publishers offer."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

try:
    from rclpy.event_handler import SubscriptionEventCallbacks
except ImportError:  # Humble
    from rclpy.qos_event import SubscriptionEventCallbacks  # type: ignore[no-redef,unused-ignore]

DEPTH = 10


class _Offer(NamedTuple):
    kind: Any
    is_reliable: bool
    is_latched: bool


def type_name(kind: Any) -> str:
    return f"sensor_msgs/msg/{kind.__name__}"


class MatchingSubscription:
    """Call `refresh` from a timer. The first of `kinds` is expected until a publisher appears."""

    def __init__(
        self,
        node: Node,
        name: str,
        kinds: Sequence[Any],
        callback: Callable[[Any], None],
        reliability: str = "auto",
        follows_latching: bool = False,
    ) -> None:
        self.topic = node.resolve_topic_name(name)
        self.has_publisher, self.lost = False, 0
        self._node, self._name, self._callback = node, name, callback
        self._kinds = {type_name(kind): kind for kind in kinds}
        self._reliability, self._follows_latching = reliability, follows_latching
        self._offer = _Offer(kinds[0], reliability != "best_effort", False)
        self._subscription: Any = None
        self.refresh()

    @property
    def is_latched(self) -> bool:
        return self._offer.is_latched

    def refresh(self) -> None:
        old, self._offer = self._offer, self._read_offer()
        if self._subscription and old != self._offer:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None
            if old.kind is not self._offer.kind:
                return  # DDS allows one type a topic, and the executor still holds the old one
        if self._subscription is None:
            self._subscription = self._subscribe()

    def _read_offer(self) -> _Offer:
        publishers = self._node.get_publishers_info_by_topic(self._name)  # which it remaps
        publishers = [each for each in publishers if each.topic_type in self._kinds]
        self.has_publisher = bool(publishers)
        if not publishers:
            return self._offer
        # Asking for more than one of them offers would shut that one out.
        offers = [publisher.qos_profile for publisher in publishers]
        is_reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
        is_latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
        return _Offer(
            self._kinds[publishers[-1].topic_type],
            is_reliable if self._reliability == "auto" else self._offer.is_reliable,
            is_latched and self._follows_latching,
        )

    def _subscribe(self) -> Any:
        qos = QoSProfile(depth=DEPTH)
        if not self._offer.is_reliable:
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        if self._offer.is_latched:
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        events = SubscriptionEventCallbacks(
            # rclpy's own warning about a mismatch is for users who asked for one.
            use_default_callbacks=self._reliability != "auto",
            message_lost=None if self._follows_latching else self._count_loss,
        )
        return self._node.create_subscription(
            self._offer.kind, self._name, self._callback, qos, event_callbacks=events
        )

    def _count_loss(self, event: Any) -> None:
        self.lost += event.total_count_change
