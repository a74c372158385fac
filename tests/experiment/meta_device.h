#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include "model/gpt.h"

namespace intibah {

// While this lasts, LibTorch's meta device, whose tensors have shapes but no memory, stands in for
// a GPU. As there, an operation throws if it mixes devices, and reading a tensor's memory crashes.
// Whatever is copied to the host is all ones.
class MetaDevice {
 public:
  MetaDevice() {
    auto& dispatcher = c10::Dispatcher::singleton();
    for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
      const auto op = dispatcher.findOp(name);
      if (!name.name.starts_with("aten::") || !op || op->hasKernelForDispatchKey(kKey)) continue;
      library_.impl(c10::toString(name).c_str(),
                    torch::CppFunction::makeFromBoxedFunction<&intercept>());
    }
    operations.clear();
  }

  static void move(const Gpt& model) {  // Module::to() refuses this device.
    for (const Tensors& tensors : {model.parameters(), model.buffers()}) {
      for (const Tensor& x : tensors)
        x.unsafeGetTensorImpl()->shallow_copy_from(x.detach().to(torch::kMeta).getIntrusivePtr());
    }
  }

  // How often each operation has written numbers there, and how often the host has waited for some.
  static inline std::map<std::string, int> operations;
  static constexpr const char* kWait = "wait";

 private:
  // LibTorch offers a hook on this key between autograd and the device.
  static constexpr c10::DispatchKey kKey = c10::DispatchKey::Fake;

  static void for_each_tensor(std::span<c10::IValue> values, const auto& change) {
    for (c10::IValue& value : values) {
      if (value.isTensor() && value.toTensor().defined()) value = change(value.toTensor());
      if (!value.isTensorList()) continue;
      Tensors list = value.toTensorVector();
      for (Tensor& x : list) x = change(x);
      value = list;
    }
  }

  static void intercept(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                        torch::jit::Stack* stack) {
    const c10::FunctionSchema& schema = op.schema();
    const std::string name = schema.name().substr(std::strlen("aten::"));
    const size_t first = stack->size() - schema.arguments().size();
    bool on_meta = false, on_host = false;
    for_each_tensor(std::span(*stack).subspan(first), [&](const Tensor& x) {
      // One number may come from the host, but nothing may be written there.
      const bool written = !on_meta && name.ends_with('_');
      on_meta |= x.is_meta();
      on_host |= x.is_cpu() && (x.dim() > 0 || written);
      return x;
    });
    const auto call = [&](torch::jit::Stack* values) {
      op.redispatchBoxed(keys & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, kKey), values);
    };
    if (!on_meta) return call(stack);
    TORCH_CHECK(!on_host || name == "copy_", name, " mixes devices");

    if (name == "_local_scalar_dense" || (name == "copy_" && (*stack)[first].toTensor().is_cpu())) {
      ++operations[kWait];
      const Tensor target = (*stack)[first].toTensor();
      stack->resize(first);
      stack->push_back(name == "copy_" ? c10::IValue(target.fill_(1)) : c10::IValue(1));
      return;
    }
    ++operations[name];
    torch::jit::Stack arguments(stack->begin() + first, stack->end());
    try {
      call(stack);
    } catch (const c10::NotImplementedError&) {
      // LibTorch leaves some shapes to Python. The CPU finds them, on zeros.
      const c10::IValue self = arguments[0];
      for_each_tensor(arguments, [](const Tensor& x) { return at::zeros(x.sizes(), x.dtype()); });
      op.callBoxed(&arguments);
      for_each_tensor(arguments, [](const Tensor& x) { return x.to(torch::kMeta); });
      if (name.ends_with('_') && !arguments.empty()) arguments[0] = self;
      stack->resize(first);
      stack->insert(stack->end(), arguments.begin(), arguments.end());
    }
  }

  torch::Library library_{torch::Library::IMPL, "aten", kKey, __FILE__, __LINE__};
  c10::impl::IncludeDispatchKeyGuard active_{kKey};
};

}  // namespace intibah
