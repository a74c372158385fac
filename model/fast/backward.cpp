#include "model/fast/backward.h"

namespace intibah::fast {
namespace {

using torch::autograd::AutogradContext;

struct Computed : torch::CustomClassHolder {
  Computed(Tensor output, Backward backward)
      : output(std::move(output)), backward(std::move(backward)) {}
  Tensor output;
  Backward backward;
};

struct HandWritten : torch::autograd::Function<HandWritten> {
  static Tensor forward(AutogradContext* context, torch::TensorList /*inputs*/,
                        const c10::intrusive_ptr<Computed>& computed) {
    context->saved_data["computed"] = c10::IValue::make_capsule(computed);
    return std::move(computed->output);
  }

  static Tensors backward(AutogradContext* context, const Tensors& upstream) {
    // Moved out, so that the activations it holds are freed as the backward pass goes.
    const auto saved = std::move(context->saved_data.at("computed")).toCapsule();
    Tensors gradients = static_cast<Computed&>(*saved).backward(upstream[0].contiguous());
    gradients.emplace_back();  // For `computed`.
    return gradients;
  }
};

}  // namespace

Tensor with_backward(const Tensor& output, torch::TensorList inputs, Backward backward) {
  if (!torch::GradMode::is_enabled()) return output;
  return HandWritten::apply(inputs, c10::make_intrusive<Computed>(output, std::move(backward)));
}

}  // namespace intibah::fast
