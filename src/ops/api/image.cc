#include "weft/ops/image.h"

#include "ops/api/typed_call.h"
#include "weft/ops/creation.h"
#include "weft/ops/elementwise.h"
#include "weft/ops/movement.h"
#include "weft/ops/random.h"

namespace weft {
namespace {

// A call that takes one image or a batch, where the ops take only a batch.
class ImageCall : public TypedCall {
 public:
  ImageCall(const char* name, const Value& images, Location where)
      : TypedCall(name, images, where), is_single_(rank(images) == 3) {
    require(is_single_ || rank(images) == 4,
            "it takes [height, width, channels] or a batch of those, got ", images.shape());
    batch_ = is_single_ ? expand_dims(images, 0) : images;
  }

  const Value& batch() const { return batch_; }
  Value result(const Value& batch) const { return is_single_ ? squeeze(batch, 0) : batch; }

  // One number for the rows, and one for the columns.
  Values pair(const Ints& given) const {
    Values two = elements(given.resolve(batch_.graph()));
    require(two.size() == 2, "it takes one number for the rows and one for the columns, got ",
            two.size());
    return two;
  }

  // By how many rows, or columns, the images exceed a size.
  Value margin(const Values& size, int axis) const {
    const Value own = size_at(batch_, axis + 1), wanted = count(size[axis]);
    require(!constant_number(own) || constant_number(wanted) <= constant_number(own),
            "the size exceeds the images, which are ", batch_.shape());
    return own - wanted;
  }

 private:
  bool is_single_;
  Value batch_;
};

Value filtered(const ImageCall& typed, const Value& size, const char* kernel) {
  const Value own = typed.list({size_at(typed.batch(), 1), size_at(typed.batch(), 2)});
  return call("ScaleAndTranslate",
              {typed.batch(), size, cast(size, f32) / cast(own, f32), zeros(size.graph(), {2})},
              {{"kernel_type", kernel}});
}

Value resized(const ImageCall& typed, const Value& size, const ResizeOptions& options) {
  using enum Interpolation;
  const Interpolation method = options.method;
  const Values inputs{typed.batch(), size};
  if (method == area) return call("ResizeArea", inputs, {{"align_corners", options.align_corners}});
  if (method == lanczos || options.antialias) {
    typed.require(method != nearest, "`nearest` has no filter to antialias with");
    typed.require(!options.align_corners, "an antialiasing filter cannot align corners");
    return filtered(typed, size,
                    method == linear  ? "triangle"
                    : method == cubic ? "keyscubic"
                                      : "lanczos3");
  }
  return call(
      method == nearest  ? "ResizeNearestNeighbor"
      : method == linear ? "ResizeBilinear"
                         : "ResizeBicubic",
      inputs,
      {{"align_corners", options.align_corners}, {"half_pixel_centers", !options.align_corners}});
}

Value rearranged(const char* name, std::string_view op, const Value& images, int block,
                 Location where) {
  const ImageCall typed(name, images, where);
  return typed.result(call(op, {typed.batch()}, {{"block_size", block}}));
}

Value as_samples(const TypedCall& typed, const Value& image) {
  const Value samples = is_float(image.dtype())
                            ? cast(round(clip(nan_to_num(typed.wide(image)), 0, 1) * 255), u8)
                            : image;
  return samples.shape().rank() == 2 ? expand_dims(samples, 2) : samples;
}

}  // namespace

Value resize(const Value& images, const Ints& size, const ResizeOptions& options, Location where) {
  const ImageCall typed("resize", images, where);
  const Value result = typed.result(resized(typed, typed.list(typed.pair(size)), options));
  return is_float(images.dtype()) ? cast(result, images.dtype()) : result;
}

Value crop(const Value& images, const Ints& corner, const Ints& size, Location where) {
  const ImageCall typed("crop", images, where);
  const Values first = typed.pair(corner), sizes = typed.pair(size);
  const Value zero = typed.integer(0), rest = typed.integer(-1);
  const Value part = slice(typed.batch(), typed.list({zero, first[0], first[1], zero}),
                           typed.list({rest, typed.count(sizes[0]), typed.count(sizes[1]), rest}));
  refine_shape(part, {typed.batch().shape()[0], dynamic, dynamic, typed.batch().shape()[3]});
  return typed.result(part);
}

Value center_crop(const Value& images, const Ints& size, Location where) {
  const ImageCall typed("center_crop", images, where);
  const Values sizes = typed.pair(size);
  return crop(images, {typed.margin(sizes, 0) / 2, typed.margin(sizes, 1) / 2}, size);
}

Value crop_and_resize(const Value& images, const Value& boxes, const Value& image_numbers,
                      const Ints& size, Location where) {
  const ImageCall typed("crop_and_resize", images, where);
  return call("CropAndResize", {typed.batch(), boxes, cast(typed.indices(image_numbers), i32),
                                typed.list(typed.pair(size))});
}

Value flip_left_right(const Value& images, Location where) { return flip(images, -2, where); }
Value flip_up_down(const Value& images, Location where) { return flip(images, -3, where); }

Value random_crop(const Value& images, const Ints& size, Location where) {
  const ImageCall typed("random_crop", images, where);
  const Values sizes = typed.pair(size);
  Value part = typed.batch();
  for (const int axis : {0, 1}) {
    const Value first =
        random_int(images.graph(), {size_at(part, 0), 1}, 0, typed.margin(sizes, axis) + 1);
    part = call("GatherV2", {part, first + range(0, sizes[axis]), typed.integer(axis + 1)},
                {{"batch_dims", 1}});
  }
  return typed.result(part);
}

Value random_flip_left_right(const Value& images, Location where) {
  const ImageCall typed("random_flip_left_right", images, where);
  const Value flips = random_bernoulli(images.graph(), {size_at(typed.batch(), 0), 1, 1, 1});
  return typed.result(weft::where(flips, flip_left_right(typed.batch()), typed.batch()));
}

Value space_to_depth(const Value& images, int block, Location where) {
  return rearranged("space_to_depth", "SpaceToDepth", images, block, where);
}

Value depth_to_space(const Value& images, int block, Location where) {
  return rearranged("depth_to_space", "DepthToSpace", images, block, where);
}

Value rgb_to_grayscale(const Value& images, Location where) {
  const TypedCall typed("rgb_to_grayscale", images, where);
  const Value wide = typed.wide(images);
  const Value weights =
      images.graph().constant(Tensor::of<double>({0.299, 0.587, 0.114}, {3, 1}).cast(wide.dtype()));
  return cast(matmul(wide, weights), images.dtype());
}

Value rgb_to_hsv(const Value& images, Location where) {
  return call("RGBToHSV", {images}, {}, where);
}
Value hsv_to_rgb(const Value& images, Location where) {
  return call("HSVToRGB", {images}, {}, where);
}

Value non_max_suppression(const Value& boxes, const Value& scores, const Operand& limit,
                          double overlap, Location where) {
  const TypedCall typed("non_max_suppression", boxes, where);
  return call("NonMaxSuppression", {cast(boxes, f32), cast(scores, f32), typed.count(limit)},
              {{"iou_threshold", overlap}});
}

Value decode_image(const Value& bytes, int channels, Location where) {
  return call("DecodeImage", {bytes}, {{"channels", channels}, {"expand_animations", false}},
              where);
}

Value encode_png(const Value& image, Location where) {
  const TypedCall typed("encode_png", image, where);
  return call("EncodePng", {as_samples(typed, image)});
}

Value encode_jpeg(const Value& image, int quality, Location where) {
  const TypedCall typed("encode_jpeg", image, where);
  return call("EncodeJpeg", {as_samples(typed, image)}, {{"quality", quality}});
}

}  // namespace weft
