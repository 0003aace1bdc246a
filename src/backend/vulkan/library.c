/* Opens the system's Vulkan loader. It stands alone so that tests can put a faulty one in between.
 */
#include <dlfcn.h>
#include <string.h>

#include "backend/vulkan/loader.h"

PFN_vkGetInstanceProcAddr spg_vk_open_loader(void) {
#ifdef __APPLE__ /* dlopen does not look where Homebrew and the Vulkan SDK install */
  static const char *const names[] = {"libvulkan.1.dylib", "/opt/homebrew/lib/libvulkan.1.dylib",
                                      "/usr/local/lib/libvulkan.1.dylib"};
#else
  static const char *const names[] = {"libvulkan.so.1"};
#endif
  void *library = NULL;
  for (size_t i = 0; !library && i < sizeof names / sizeof *names; i++)
    library = dlopen(names[i], RTLD_NOW | RTLD_LOCAL);
  void *symbol = library ? dlsym(library, "vkGetInstanceProcAddr") : NULL;
  PFN_vkGetInstanceProcAddr function;
  memcpy(&function, &symbol, sizeof function);
  return function;
}
