#include "backend/vulkan/loader.h"

#include <string.h>

spg_vk_functions spg_vk;

bool spg_vk_has_extension(const VkExtensionProperties *extensions, uint32_t count,
                          const char *name) {
  for (uint32_t i = 0; i < count; i++)
    if (strcmp(extensions[i].extensionName, name) == 0)
      return true;
  return false;
}

static VkResult create_instance(PFN_vkGetInstanceProcAddr find) {
  enum { MOST_EXTENSIONS = 64 };
  static const char *const portability = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;
  VkExtensionProperties extensions[MOST_EXTENSIONS];
  uint32_t count = MOST_EXTENSIONS;
  VkResult listed = ((PFN_vkEnumerateInstanceExtensionProperties)find(
      NULL, "vkEnumerateInstanceExtensionProperties"))(NULL, &count, extensions);
  /* Without this, the loader hides MoltenVK. */
  bool portable = listed >= 0 && spg_vk_has_extension(extensions, count, portability);
  VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "Spargel",
                                   .apiVersion = VK_API_VERSION_1_2};
  VkInstanceCreateInfo info = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                               .flags =
                                   portable ? VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR : 0,
                               .pApplicationInfo = &application, .enabledExtensionCount = portable,
                               .ppEnabledExtensionNames = &portability};
  return ((PFN_vkCreateInstance)find(NULL, "vkCreateInstance"))(&info, NULL, &spg_vk.instance);
}

spargel_status spg_vk_start(void) {
  PFN_vkGetInstanceProcAddr find = spg_vk_open_loader();
  if (!find)
    return SPG_FAIL(SPARGEL_NO_DEVICE, "the Vulkan loader is not installed");
  VkResult result = create_instance(find);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
    return SPG_FAIL(SPARGEL_NO_DEVICE, "there is no Vulkan driver");
  if (result != VK_SUCCESS)
    return SPG_FAIL(SPARGEL_NO_DEVICE, "Vulkan did not start (VkResult %d)", (int)result);
#define X(name) spg_vk.name = (PFN_vk##name)find(spg_vk.instance, "vk" #name);
  SPG_VK_FUNCTIONS(X)
#undef X
  return SPARGEL_OK;
}
