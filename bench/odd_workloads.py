"""Models whose sizes suit no vector or cache, for `peers.py --workloads`."""

from workloads import NORM, RELU, RELU6, Layers, Workload, conv_norm, encoder, mlp, resnet


def mobilenet_v1(first: int, stages: list[tuple[int, int]]) -> Layers:
    layers = [*conv_norm(first, 3, 2), RELU6]
    for width, stride in stages:
        layers += [("depthwise", 3, stride), NORM, RELU6, *conv_norm(width, 1), RELU6]
    return [*layers, ("mean",), ("dense", 37)]


STAGES = [(45, 1), (90, 2), (90, 1), (179, 2), (179, 1), (358, 2), *[(358, 1)] * 3, (717, 2)]
RESNET = resnet([*conv_norm(20, 3), RELU], [(20, 2), (44, 2), (76, 2)], False, 13)

WORKLOADS = {
    "infer_odd_mobilenet_v1": Workload((1, 171, 171, 3), mobilenet_v1(22, STAGES)),
    "infer_odd_transformer": Workload((5, 19, 200), encoder(3, 200, 5)),
    "infer_odd_resnet": Workload((3, 53, 53, 3), RESNET),
    "train_odd_mlp": Workload((100, 333), mlp(517, 211, 13), train=True),
    "train_odd_transformer": Workload((7, 37, 120), encoder(2, 120, 3), train=True),
}
