"""The CPU's benchmarks, which leave a GPU waiting for launches, and four that fill it."""

import workloads
from workloads import IMAGENET_STEM, RESNET50, Workload, encoder, resnet

RESNET18 = resnet(IMAGENET_STEM, [(64, 2), (128, 2), (256, 2), (512, 2)], False, 1000)

LARGE = {
    "infer_resnet50_64": Workload((64, 224, 224, 3), RESNET50),
    "infer_encoder_16": Workload((16, 512, 768), encoder(4, 768, 12)),
    "train_resnet18_64": Workload((64, 224, 224, 3), RESNET18, train=True),
    "train_encoder_8": Workload((8, 512, 768), encoder(4, 768, 12), train=True),
}
WORKLOADS = workloads.WORKLOADS | LARGE
