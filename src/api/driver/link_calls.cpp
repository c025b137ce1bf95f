// The driver's linker. Its product holds the PTX of its inputs, which a module then links by name.
#include "api/cuda/images.h"
#include "api/cuda/libraries.h"
#include "api/driver/call.h"

namespace gridlock::driver {

extern "C" {

CUresult cuLinkCreate_v2(unsigned count, CUjit_option* options, void** values, CUlinkState* link) {
  return call(__func__, [&] {
    context();
    clear_logs(count, options, values);
    CUlinkState& handle = pointee(link);
    handle = core().links.add();
  });
}

CUresult cuLinkAddData_v2(CUlinkState link, CUjitInputType, void* data, std::size_t size,
                          const char*, unsigned, CUjit_option*, void**) {
  return call(__func__, [&] {
    require(data != nullptr && size != 0, "the input is empty");
    add_to_link(core().links[link].inputs, {static_cast<const char*>(data), size});
  });
}

CUresult cuLinkAddFile_v2(CUlinkState link, CUjitInputType, const char* path, unsigned,
                          CUjit_option*, void**) {
  return call(__func__, [&] { add_to_link(core().links[link].inputs, read_image(path)); });
}

CUresult cuLinkComplete(CUlinkState handle, void** image, std::size_t* size) {
  return call(__func__, [&] {
    Link& link = core().links[handle];
    link.image = pack(link.inputs);
    pointee(image) = link.image.data();
    store_if_wanted(size, link.image.size() + 1);
  });
}

CUresult cuLinkDestroy(CUlinkState link) {
  return call(__func__, [&] { core().links.remove(link); });
}

}  // extern "C"
}  // namespace gridlock::driver
