// Texture and surface objects. A handle is the address of a machine::Texture in device memory, so
// a kernel's use of it can race with its destruction.
#pragma once

#include <optional>

#include "api/cuda/context.h"
#include "machine/texture.h"

namespace gridlock::cuda {

// As the program described it, to give back.
struct TextureObject {
  const Context* context = nullptr;
  CUDA_RESOURCE_DESC resource{};
  std::optional<CUDA_TEXTURE_DESC> sampling{};  // a surface has none
  std::optional<CUDA_RESOURCE_VIEW_DESC> view{};
};

// Before a texture's flags say how integers are read.
machine::Image image_of(const Driver& driver, const CUDA_RESOURCE_DESC& resource,
                        const CUDA_RESOURCE_VIEW_DESC* view);

CUtexObject create_texture(Context& context, const CUDA_RESOURCE_DESC& resource,
                           const CUDA_TEXTURE_DESC& sampling, const CUDA_RESOURCE_VIEW_DESC* view);
CUsurfObject create_surface(Context& context, const CUDA_RESOURCE_DESC& resource);

// For either kind. It waits for nothing, and accepts 0.
void destroy_texture_object(Driver& driver, Address handle);
void destroy_texture_objects(Context& context);

const TextureObject& texture_object(const Driver& driver, Address handle);
const CUDA_TEXTURE_DESC& sampling_of(const TextureObject& texture);
const CUDA_RESOURCE_VIEW_DESC& view_of(const TextureObject& texture);

}  // namespace gridlock::cuda
