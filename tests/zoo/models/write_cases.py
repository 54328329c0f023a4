"""Writes models, each with the answers that transformers gives in float32, for test_zoo_models.

  write_cases.py seeded FOLDER               the small ones that are kept in cases/
  write_cases.py published FOLDER [NAME]...  links to models of the Hugging Face hub

A case is a model's folder with an answers.safetensors, and perhaps the same model as model.gguf.
"""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import tokenizers
import torch
import transformers
from huggingface_hub import snapshot_download
from PIL import Image
from safetensors.numpy import save_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

Arrays = dict[str, np.ndarray]

PUBLISHED = [
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "distilbert/distilgpt2",
    "google-bert/bert-base-uncased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "sentence-transformers/all-MiniLM-L6-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "google/vit-base-patch16-224",
    "microsoft/resnet-50",
]
TEXTS = ["The weft crosses the warp.", "a b " * 300, "", "Ein Faden, zwei Fäden 🧵"]

SMALL = {
    "vocab_size": 20,
    "hidden_size": 8,
    "intermediate_size": 12,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "max_position_embeddings": 80,
}
DECODER = SMALL | {"num_key_value_heads": 1, "bos_token_id": None, "eos_token_id": None}
DISTILLED = {"vocab_size": 20, "dim": 8, "hidden_dim": 12, "n_layers": 2, "n_heads": 2}
DISTILLED |= {"max_position_embeddings": 80}
WIDE = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 4}
WIDE |= {"num_key_value_heads": 2}
LLAMA3 = {"rope_type": "llama3", "rope_theta": 100.0, "factor": 8.0, "low_freq_factor": 1.0}
LLAMA3 |= {"high_freq_factor": 4.0, "original_max_position_embeddings": 32}
STAGES = {"embedding_size": 4, "hidden_sizes": [4, 8], "depths": [1, 2], "num_labels": 3}

SEEDED: dict[str, tuple[str, dict[str, Any]]] = {
    "llama": (
        "LlamaForCausalLM",
        DECODER
        | WIDE
        | {"vocab_size": 259, "max_position_embeddings": 1400, "tie_word_embeddings": True},
    ),
    "llama3": ("LlamaForCausalLM", DECODER | WIDE | {"rope_parameters": LLAMA3}),
    "llama_biased": (
        "LlamaForCausalLM",
        DECODER
        | {"attention_bias": True, "mlp_bias": True, "head_dim": 6}
        | {"rope_parameters": {"rope_type": "linear", "factor": 3.0, "rope_theta": 50.0}},
    ),
    "mistral": ("MistralForCausalLM", DECODER | {"sliding_window": 5, "head_dim": 4}),
    "qwen2": ("Qwen2ForCausalLM", DECODER | {"tie_word_embeddings": True}),
    "qwen2_windowed": (
        "Qwen2ForCausalLM",
        DECODER | {"use_sliding_window": True, "sliding_window": 3, "max_window_layers": 1},
    ),
    "gpt2": (
        "GPT2LMHeadModel",
        {"vocab_size": 259, "n_embd": 8, "n_head": 2, "n_layer": 2, "n_positions": 80}
        | {"bos_token_id": None, "eos_token_id": None},
    ),
    "bert_masked": ("BertForMaskedLM", SMALL),
    "bert_sequences": ("BertForSequenceClassification", SMALL | {"num_labels": 3}),
    "roberta_masked": ("RobertaForMaskedLM", SMALL),
    "xlm_roberta_tokens": ("XLMRobertaForTokenClassification", SMALL | {"num_labels": 3}),
    "distilbert_answers": ("DistilBertForQuestionAnswering", DISTILLED),
    "distilbert_sequences": ("DistilBertForSequenceClassification", DISTILLED),
    "mpnet_sequences": ("MPNetForSequenceClassification", SMALL),
    "sentences": ("BertModel", SMALL | {"vocab_size": 259}),
    "vit": ("ViTForImageClassification", SMALL | {"image_size": 12, "patch_size": 4}),
    "resnet_basic": ("ResNetForImageClassification", STAGES | {"layer_type": "basic"}),
    "resnet_bottleneck": ("ResNetForImageClassification", STAGES),
}


def byte_tokenizer() -> transformers.PreTrainedTokenizerFast:
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.BPE({letter: i for i, letter in enumerate(alphabet)}, [])
    )
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.add_special_tokens(["<|im_start|>", "<|im_end|>", "<pad>"])
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>")


def seeded_model(class_name: str, settings: dict[str, Any]) -> Any:
    """Its weights are large enough for every part to matter, and exact in bfloat16."""
    torch.manual_seed(0)
    model_class = getattr(transformers, class_name)
    model = model_class(model_class.config_class(**settings))
    for name, tensor in model.state_dict().items():
        if not tensor.is_floating_point():
            continue
        is_scale = tensor.ndim == 1 and name.endswith(("weight", "running_var"))
        spread = 0.3 if tensor.ndim == 1 else tensor[0].numel() ** -0.5
        values = torch.rand_like(tensor) + 0.5 if is_scale else torch.randn_like(tensor) * spread
        tensor.copy_(values.bfloat16())
    return model


def write_gguf(model: Any, path: Path) -> None:
    """Quantises some matrices, and gives the model those rounded weights."""
    config, family = model.config, model.config.model_type
    heads = {"q_proj": config.num_attention_heads}
    heads["k_proj"] = getattr(config, "num_key_value_heads", heads["q_proj"])
    writer = gguf.GGUFWriter(path, family)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_head_count(heads["q_proj"])
    if family == "gpt2":
        writer.add_layer_norm_eps(config.layer_norm_epsilon)
    else:
        base, width = config.rope_parameters["rope_theta"], config.hidden_size // heads["q_proj"]
        writer.add_feed_forward_length(config.intermediate_size)
        writer.add_head_count_kv(heads["k_proj"])
        writer.add_layer_norm_rms_eps(config.rms_norm_eps)
        writer.add_rope_freq_base(base)
        if config.rope_parameters["rope_type"] == "llama3":
            plain = base ** (-torch.arange(0, width, 2) / width)
            writer.add_tensor(
                "rope_freqs.weight", (plain / model.model.rotary_emb.inv_freq).numpy()
            )
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[family.upper()], config.num_hidden_layers)
    for name, tensor in model.named_parameters():
        layer, x, kind = name.split(".")[-2], tensor.numpy(), None
        if x.ndim == 2 and x.shape[1] % 32 == 0 and family != "gpt2":
            kind = gguf.GGMLQuantizationType["Q8_0" if layer in ("v_proj", "lm_head") else "Q4_0"]
            x = gguf.quantize(x, kind)
            tensor.copy_(torch.from_numpy(gguf.dequantize(x, kind)))
        if family == "llama" and layer in heads:
            x = x.reshape(heads[layer], 2, -1, x.shape[1]).swapaxes(1, 2).reshape(x.shape)
        if layer.startswith("c_"):
            x = np.ascontiguousarray(x.T)
        writer.add_tensor(
            names.get_name(name, try_suffixes=(".weight", ".bias")), x, raw_dtype=kind
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_sentence_modules(folder: Path) -> None:
    reader = modules.Transformer(str(folder), max_seq_length=40)
    pooling = modules.Pooling(8, modules.Pooling.POOLING_MODES)
    stages = [reader, pooling, modules.Dense(48, 5), modules.Normalize()]
    prompts = {"prompts": {"query": "q: "}, "default_prompt_name": "query"}
    SentenceTransformer(modules=stages, **prompts).save(str(folder), create_model_card=False)


def write_seeded(name: str, folder: Path) -> None:
    model = seeded_model(*SEEDED[name])
    folder.mkdir(parents=True)
    if name in ("llama3", "qwen2", "gpt2"):
        write_gguf(model, folder / "model.gguf")
    shard_bytes = 1000 if name == "mistral" else 10**9
    (model.bfloat16() if name == "llama" else model).save_pretrained(
        folder, max_shard_size=shard_bytes
    )
    if name in ("llama", "gpt2", "sentences"):
        byte_tokenizer().save_pretrained(folder)
    if name == "sentences":
        add_sentence_modules(folder)
    if name == "vit":
        transformers.ViTImageProcessor(size={"height": 12, "width": 12}).save_pretrained(folder)
    if name.startswith("resnet"):
        transformers.ConvNextImageProcessor(size={"shortest_edge": 16}).save_pretrained(folder)
    for path in folder.rglob("*.json"):
        path.write_text(json.dumps(json.loads(path.read_text()), ensure_ascii=False) + "\n")


def link_published(name: str, folder: Path) -> None:
    files = ["*.json", "model*.safetensors", "[0-9]_*/*"]
    source = Path(snapshot_download(name, allow_patterns=files, ignore_patterns=["onnx/*"]))
    folder.mkdir(parents=True)
    for path in source.iterdir():
        (folder / path.name).symlink_to(path)


def image_answers(model: Any, folder: Path, side: int) -> Arrays:
    coarse = np.random.default_rng(0).integers(0, 256, (2, 6, 8, 3), np.uint8)
    images = [Image.fromarray(x).resize((side * 3 // 2, side), Image.BICUBIC) for x in coarse]
    pixels = transformers.AutoImageProcessor.from_pretrained(folder)(images, return_tensors="pt")
    return {
        "images": np.stack(images),
        "pixels": pixels.pixel_values.permute(0, 2, 3, 1).numpy(),
        "logits": model(**pixels).logits.numpy(),
    }


def decoder_answers(model: Any, tokens: torch.Tensor) -> Arrays:
    tokens = tokens[:, :16]
    text = tokens[:1]
    for _ in range(12):
        text = torch.cat([text, model(text).logits[:, -1:].argmax(-1)], 1)
    return {
        "tokens": tokens.int().numpy(),
        "logits": model(tokens).logits.numpy(),
        "continuation": text[0, 16:].int().numpy(),
    }


def encoder_answers(model: Any, tokens: torch.Tensor) -> Arrays:
    time = 70 if model.config.model_type == "mpnet" else 10
    tokens, lengths = tokens[:, :time], torch.tensor([time, 6])
    inputs = {"input_ids": tokens, "attention_mask": (torch.arange(time) < lengths[:, None]).long()}
    answers = {"tokens": tokens.int(), "lengths": lengths.int()}
    if getattr(model.config, "type_vocab_size", 0) > 1:
        inputs["token_type_ids"] = answers["type_ids"] = tokens % 2
    answers["states"] = model.base_model(**inputs).last_hidden_state
    outputs = model(**inputs)
    if "start_logits" in outputs:
        answers["logits"] = torch.stack([outputs.start_logits, outputs.end_logits], -1)
    elif "logits" in outputs:
        answers["logits"] = outputs.logits
    return {key: value.numpy() for key, value in answers.items()}


def write_answers(folder: Path, image_side: int) -> None:
    config = transformers.AutoConfig.from_pretrained(folder)
    has_modules = (folder / "modules.json").exists()
    model_class = getattr(transformers, "AutoModel" if has_modules else config.architectures[0])
    model = model_class.from_pretrained(folder, dtype=torch.float32)
    torch.manual_seed(1)
    if config.model_type in ("vit", "resnet"):
        answers = image_answers(model, folder, image_side)
    else:
        tokens = torch.randint(2, min(config.vocab_size, 256 * 20), (2, 70))
        answers = (decoder_answers if model.can_generate() else encoder_answers)(model, tokens)
    if has_modules:
        (folder / "texts.txt").write_text("\n".join(TEXTS) + "\n")
        answers["embeddings"] = SentenceTransformer(str(folder)).encode(TEXTS)
    dense = {key: np.ascontiguousarray(value) for key, value in answers.items()}
    save_file(dense, folder / "answers.safetensors")


def main() -> None:
    kind, out, *names = sys.argv[1:]
    torch.set_grad_enabled(False)
    transformers.logging.disable_progress_bar()
    is_seeded = kind == "seeded"
    for name in names or (SEEDED if is_seeded else PUBLISHED):
        folder = Path(out) / Path(name).name
        shutil.rmtree(folder, ignore_errors=True)
        (write_seeded if is_seeded else link_published)(name, folder)
        write_answers(folder, 24 if is_seeded else 300)
        print(folder, flush=True)


if __name__ == "__main__":
    main()
