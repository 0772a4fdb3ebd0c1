/* The layer's side of the loader's interface: instances, devices, and finding functions. */
#include <stdlib.h>
#include <string.h>

#include "layer/inside/descriptor_buffers.h"
#include "layer/inside/disguise.h"
#include "layer/inside/parent.h"
#include "layer/inside/queues.h"
#include "layer/inside/recording.h"
#include "layer/inside/schedule.h"
#include "layer/inside/transfer.h"

static pthread_rwlock_t owners_lock = PTHREAD_RWLOCK_INITIALIZER;
static object_table owners;

/* The loader starts each dispatchable object with a pointer that its descendants share. */
static uint64_t dispatch_key(const void *handle)
{
    return *(const uintptr_t *)handle;
}

static void *find_owner(VkObjectType type, const void *handle)
{
    pthread_rwlock_rdlock(&owners_lock);
    void *owner = table_find(&owners, type, dispatch_key(handle));
    pthread_rwlock_unlock(&owners_lock);
    return owner;
}

/* The caller keeps its own use of the record. */
static bool add_owner(VkObjectType type, const void *handle, void *owner)
{
    pthread_rwlock_wrlock(&owners_lock);
    bool ok = table_add(&owners, type, dispatch_key(handle), object_hold(owner));
    pthread_rwlock_unlock(&owners_lock);
    return ok;
}

static void remove_owner(VkObjectType type, const void *handle)
{
    pthread_rwlock_wrlock(&owners_lock);
    table_remove(&owners, type, dispatch_key(handle));
    pthread_rwlock_unlock(&owners_lock);
}

layer_instance *instance_of(const void *handle)
{
    return find_owner(VK_OBJECT_TYPE_INSTANCE, handle);
}

layer_device *device_of(const void *handle)
{
    return find_owner(VK_OBJECT_TYPE_DEVICE, handle);
}

/* An alias resolves only if its extension is enabled. A core name may, in too old a version. */
static void load_function(PFN_vkVoidFunction *all, const function_name *name,
                          PFN_vkVoidFunction found)
{
    if (found && (name->is_alias || !all[name->function]))
        all[name->function] = found;
}

/* The loader's structures for instances and for devices start alike. */
static void *find_loader_info(const void *chain, VkStructureType type, VkLayerFunction function)
{
    const VkLayerDeviceCreateInfo *info = chain_find(chain, type);
    while (info && info->function != function)
        info = chain_find(info->pNext, type);
    return (void *)info;
}

/* ---- Instances ---- */

static bool has_name(const char *const *names, uint32_t count, const char *name)
{
    for (uint32_t i = 0; i < count; i++) {
        if (strcmp(names[i], name) == 0)
            return true;
    }
    return false;
}

/*
 * It takes Vulkan 1.1 to ask for a device's subgroup size. The loader goes by the version that the
 * program gave it, and so passes that question on only under the extension.
 */
static bool raise_version(gp_arena *arena, VkInstanceCreateInfo *info)
{
    const char *wanted = VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME;
    uint32_t count = info->enabledExtensionCount;
    const char **names = GP_NEW_ARRAY(arena, const char *, count + 1);
    VkApplicationInfo *application = GP_NEW(arena, VkApplicationInfo);
    if (!names || !application)
        return false;
    for (uint32_t i = 0; i < count; i++)
        names[i] = info->ppEnabledExtensionNames[i];
    if (!has_name(names, count, wanted))
        names[info->enabledExtensionCount++] = wanted;
    info->ppEnabledExtensionNames = names;
    if (info->pApplicationInfo)
        *application = *info->pApplicationInfo;
    application->apiVersion = VK_API_VERSION_1_1;
    info->pApplicationInfo = application;
    return true;
}

static void load_instance_functions(layer_instance *instance, const VkInstanceCreateInfo *info)
{
    bool has_extension = has_name(info->ppEnabledExtensionNames, info->enabledExtensionCount,
                                  VK_KHR_GET_PHYSICAL_DEVICE_PROPERTIES_2_EXTENSION_NAME);
    for (size_t i = 0; i < instance_function_name_count; i++) {
        const function_name *name = &instance_function_names[i];
        bool is_query = name->function == FUNCTION_GetPhysicalDeviceProperties2 ||
                        name->function == FUNCTION_GetPhysicalDeviceFeatures2;
        /* At this level an alias resolves even without its extension. */
        if (!is_query || name->is_alias == has_extension)
            load_function(instance->vk.all, name,
                          instance->next_address(instance->handle, name->name));
    }
}

static VkResult create_instance(const VkInstanceCreateInfo *given,
                                const VkAllocationCallbacks *allocator, VkInstance *handle)
{
    VkLayerInstanceCreateInfo *chain = find_loader_info(
        given->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO, VK_LAYER_LINK_INFO);
    if (!chain)
        return VK_ERROR_INITIALIZATION_FAILED;
    const VkLayerInstanceLink *next = chain->u.pLayerInfo;
    chain->u.pLayerInfo = next->pNext;
    parent_connect();

    VkInstanceCreateInfo info = *given;
    uint32_t version = info.pApplicationInfo ? info.pApplicationInfo->apiVersion : 0;
    gp_arena *arena = gp_arena_create();
    layer_instance *instance = object_create(sizeof *instance, NULL);
    VkResult result = VK_ERROR_OUT_OF_HOST_MEMORY;
    if (arena && instance && (version >= VK_API_VERSION_1_1 || raise_version(arena, &info))) {
        instance->next_address = next->pfnNextGetInstanceProcAddr;
        instance->next_physical_address = next->pfnNextGetPhysicalDeviceProcAddr;
        result = ((PFN_vkCreateInstance)instance->next_address(NULL, "vkCreateInstance"))(
            &info, allocator, handle);
    }
    if (result == VK_SUCCESS) {
        instance->handle = *handle;
        load_instance_functions(instance, &info);
        if (!add_owner(VK_OBJECT_TYPE_INSTANCE, *handle, instance)) {
            instance->vk.DestroyInstance(*handle, allocator);
            result = VK_ERROR_OUT_OF_HOST_MEMORY;
        }
    }
    object_drop(instance);
    gp_arena_destroy(arena);
    return result;
}

static void destroy_instance(VkInstance handle, const VkAllocationCallbacks *allocator)
{
    PFN_vkDestroyInstance destroy = instance_of(handle)->vk.DestroyInstance;
    remove_owner(VK_OBJECT_TYPE_INSTANCE, handle);
    destroy(handle, allocator);
}

/* ---- Devices ---- */

static void release_device(object *self)
{
    layer_device *device = (layer_device *)self;
    recordings_release(device);
    schedule_release(device);
    queues_release(device);
    staging_release(device);
    descriptor_buffers_release(device);
    table_release(&device->objects);
    gp_arena_destroy(device->arena);
}

static void load_device_functions(layer_device *device, PFN_vkGetDeviceProcAddr next_address)
{
    const layer_instance *instance = device->instance;
    for (size_t i = 0; i < device_function_name_count; i++) {
        const function_name *name = &device_function_names[i];
        PFN_vkVoidFunction found = next_address(device->handle, name->name);
        /* Older loaders have this instance extension's functions only by instance. */
        if (!found && strstr(name->name, "DebugUtils"))
            found = instance->next_address(instance->handle, name->name);
        load_function(device->vk.all, name, found);
    }
    device->vk.GetDeviceProcAddr = next_address;
}

static bool set_up_device(layer_device *device, const VkDeviceCreateInfo *info)
{
    const VkLayerDeviceCreateInfo *callback = find_loader_info(
        info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, VK_LOADER_DATA_CALLBACK);
    device->set_loader_data = callback ? callback->u.pfnSetDeviceLoaderData : NULL;
    return device_describe(device, info) && queues_create(device, info) &&
           schedule_create(device) && add_owner(VK_OBJECT_TYPE_DEVICE, device->handle, device);
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *given,
                              const VkAllocationCallbacks *allocator, VkDevice *handle)
{
    VkLayerDeviceCreateInfo *chain = find_loader_info(
        given->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO, VK_LAYER_LINK_INFO);
    if (!chain)
        return VK_ERROR_INITIALIZATION_FAILED;
    const VkLayerDeviceLink next = *chain->u.pLayerInfo;
    chain->u.pLayerInfo = next.pNext;

    layer_device *device = object_create(sizeof *device, release_device);
    if (!device)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    device->lock = NEW_LOCK;
    device->physical = physical;
    device->instance = instance_of(physical);
    device->arena = gp_arena_create();
    VkDeviceCreateInfo info = *given;
    VkResult result = device->arena ? disguise_device(device, &info) : VK_ERROR_OUT_OF_HOST_MEMORY;
    if (result == VK_SUCCESS)
        result = ((PFN_vkCreateDevice)next.pfnNextGetInstanceProcAddr(
            device->instance->handle, "vkCreateDevice"))(physical, &info, allocator, handle);
    if (result == VK_SUCCESS) {
        device->handle = *handle;
        load_device_functions(device, next.pfnNextGetDeviceProcAddr);
        if (!set_up_device(device, given)) {
            device->vk.DestroyDevice(*handle, allocator);
            result = VK_ERROR_OUT_OF_HOST_MEMORY;
        }
    }
    object_drop(device);
    return result;
}

void hook_DestroyDevice(VkDevice handle, const VkAllocationCallbacks *allocator)
{
    layer_device *device = object_hold(device_of(handle));
    PFN_vkDestroyDevice destroy = device->vk.DestroyDevice;
    remove_owner(VK_OBJECT_TYPE_DEVICE, handle);
    object_drop(device);
    destroy(handle, allocator);
}

/* ---- Finding functions ---- */

static int compare_name(const void *name, const void *entry)
{
    return strcmp(name, ((const function_name *)entry)->name);
}

static const function_name *find_device_function(const char *name)
{
    return bsearch(name, device_function_names, device_function_name_count, sizeof(function_name),
                   compare_name);
}

PFN_vkVoidFunction hook_GetDeviceProcAddr(VkDevice handle, const char *name)
{
    PFN_vkVoidFunction next = device_of(handle)->vk.GetDeviceProcAddr(handle, name);
    const function_name *known = find_device_function(name);
    if (!next)
        return NULL;
    if (known)
        return device_hooks[known->function] ?: next;
    return strncmp(name, "vkCmd", strlen("vkCmd")) == 0 ? unknown_command_hook(name) : next;
}

static PFN_vkVoidFunction physical_address(VkInstance handle, const char *name)
{
    const layer_instance *instance = instance_of(handle);
    PFN_vkVoidFunction found = disguise_hook(name);
    if (found || !instance->next_physical_address)
        return found;
    return instance->next_physical_address(handle, name);
}

static PFN_vkVoidFunction instance_address(VkInstance handle, const char *name)
{
    static const struct {
        const char *name;
        PFN_vkVoidFunction code;
    } own[] = {
        {"vkGetInstanceProcAddr", (PFN_vkVoidFunction)instance_address},
        {"vkGetDeviceProcAddr", (PFN_vkVoidFunction)hook_GetDeviceProcAddr},
        {"vk_layerGetPhysicalDeviceProcAddr", (PFN_vkVoidFunction)physical_address},
        {"vkCreateInstance", (PFN_vkVoidFunction)create_instance},
        {"vkDestroyInstance", (PFN_vkVoidFunction)destroy_instance},
        {"vkCreateDevice", (PFN_vkVoidFunction)create_device},
    };
    for (size_t i = 0; i < GP_COUNT(own); i++) {
        if (strcmp(name, own[i].name) == 0)
            return own[i].code;
    }
    const layer_instance *instance = handle ? instance_of(handle) : NULL;
    if (!instance)
        return NULL;
    PFN_vkVoidFunction disguised = disguise_hook(name);
    PFN_vkVoidFunction next = disguised ? disguised : instance->next_address(handle, name);
    const function_name *known = find_device_function(name);
    PFN_vkVoidFunction hook = next && known ? device_hooks[known->function] : NULL;
    return hook ?: next;
}

__attribute__((visibility("default"))) VkResult
vkNegotiateLoaderLayerInterfaceVersion(VkNegotiateLayerInterface *pVersionStruct)
{
    if (pVersionStruct->loaderLayerInterfaceVersion < 2)
        return VK_ERROR_INITIALIZATION_FAILED;
    pVersionStruct->loaderLayerInterfaceVersion = 2;
    pVersionStruct->pfnGetInstanceProcAddr = instance_address;
    pVersionStruct->pfnGetDeviceProcAddr = hook_GetDeviceProcAddr;
    pVersionStruct->pfnGetPhysicalDeviceProcAddr = physical_address;
    return VK_SUCCESS;
}
