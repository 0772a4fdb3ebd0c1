/* Storage, sampled and multi-planar images. */
#include "harness.h"

#include <stdlib.h>

#define GENERAL VK_IMAGE_LAYOUT_GENERAL
#define READ_ONLY VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL
#define COLOR VK_IMAGE_ASPECT_COLOR_BIT
#define STORAGE_USAGE VK_BUFFER_USAGE_STORAGE_BUFFER_BIT

enum {
    SIDE = 8,
    TWO_PLANES = VK_FORMAT_G8_B8R8_2PLANE_420_UNORM
};

/* A square of texels: one level, layer and plane of an image. */
typedef struct part {
    VkImage image;
    VkImageAspectFlags aspect;
    uint32_t level, layer, side;
    uint32_t depth; /* of a 3D image, else 0 */
} part;

static VkImageCreateInfo image_info(VkFormat format, uint32_t side, VkImageUsageFlags usage)
{
    return (VkImageCreateInfo){TYPE(IMAGE_CREATE_INFO),
                               .imageType = VK_IMAGE_TYPE_2D,
                               .format = format,
                               .extent = {side, side, 1},
                               .mipLevels = 1,
                               .arrayLayers = 1,
                               .samples = VK_SAMPLE_COUNT_1_BIT,
                               .usage = usage};
}

static VkImage create_image(gpu *gpu, VkImageCreateInfo info)
{
    VkImage handle;
    MUST(vkCreateImage(gpu->device, &info, NULL, &handle));
    OWN(gpu, vkDestroyImage, handle);
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(gpu->device, handle, &needs);
    VkDeviceMemory memory = allocate_memory(gpu, needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, false);
    MUST(vkBindImageMemory(gpu->device, handle, memory, 0));
    return handle;
}

static VkImageViewCreateInfo view_info(part part, VkFormat format)
{
    return (VkImageViewCreateInfo){TYPE(IMAGE_VIEW_CREATE_INFO), .image = part.image,
                                   .viewType = VK_IMAGE_VIEW_TYPE_2D, .format = format,
                                   .subresourceRange = {part.aspect, part.level, 1, part.layer, 1}};
}

static VkImageView create_view(gpu *gpu, VkImageViewCreateInfo info)
{
    VkImageView view;
    MUST(vkCreateImageView(gpu->device, &info, NULL, &view));
    OWN(gpu, vkDestroyImageView, view);
    return view;
}

static VkSampler create_sampler(gpu *gpu, VkSamplerAddressMode mode, const void *next)
{
    VkSamplerCreateInfo info = {TYPE(SAMPLER_CREATE_INFO), .pNext = next, .addressModeU = mode,
                                .addressModeV = mode, .addressModeW = mode};
    VkSampler sampler;
    MUST(vkCreateSampler(gpu->device, &info, NULL, &sampler));
    OWN(gpu, vkDestroySampler, sampler);
    return sampler;
}

static part whole(VkImage image)
{
    return (part){image, COLOR, .side = SIDE};
}

image make_word_image(gpu *gpu, VkImageUsageFlags usage)
{
    VkImage handle = create_image(gpu, image_info(VK_FORMAT_R32_UINT, SIDE, usage));
    return (image){handle, create_view(gpu, view_info(whole(handle), VK_FORMAT_R32_UINT))};
}

/* Changes the layout of the part's level and layer alone. */
static void record_transition(VkCommandBuffer commands, part part, VkImageLayout from,
                              VkImageLayout to)
{
    VkImageAspectFlags aspects = part.aspect == VK_IMAGE_ASPECT_STENCIL_BIT
                                     ? VK_IMAGE_ASPECT_DEPTH_BIT | VK_IMAGE_ASPECT_STENCIL_BIT
                                     : COLOR;
    VkImageMemoryBarrier barrier = {
        TYPE(IMAGE_MEMORY_BARRIER),
        .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
        .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
        .oldLayout = from,
        .newLayout = to,
        .image = part.image,
        .subresourceRange = {aspects, part.level, 1, part.layer,
                             part.depth ? VK_REMAINING_ARRAY_LAYERS : 1}};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1, &barrier);
}

static VkBufferImageCopy region_of(part part)
{
    return (VkBufferImageCopy){.imageSubresource = {part.aspect, part.level, part.layer, 1},
                               .imageExtent = {part.side, part.side, part.depth ?: 1}};
}

/* Fills a part of BYTES bytes with fresh words, and leaves it in the layout. */
static words fill(gpu *gpu, part part, VkImageLayout layout)
{
    words input = fresh_words();
    buffer staging = make_host_buffer(gpu, BYTES, VK_BUFFER_USAGE_TRANSFER_SRC_BIT);
    write_buffer(gpu, &staging, 0, &input, BYTES);
    VkBufferImageCopy region = region_of(part);
    VkCommandBuffer commands = begin_commands(gpu);
    record_transition(commands, part, VK_IMAGE_LAYOUT_UNDEFINED, GENERAL);
    vkCmdCopyBufferToImage(commands, staging.handle, part.image, GENERAL, 1, &region);
    record_transition(commands, part, GENERAL, layout);
    run_commands(gpu, commands);
    return input;
}

static void read_part(gpu *gpu, part part, void *bytes, size_t size)
{
    buffer staging = make_host_buffer(gpu, size, VK_BUFFER_USAGE_TRANSFER_DST_BIT);
    VkBufferImageCopy region = region_of(part);
    VkCommandBuffer commands = begin_commands(gpu);
    vkCmdCopyImageToBuffer(commands, part.image, GENERAL, staging.handle, 1, &region);
    record_host_barrier(commands);
    run_commands(gpu, commands);
    read_buffer(gpu, &staging, 0, bytes, size);
}

static void write_image(const gpu *gpu, VkWriteDescriptorSet write, VkDescriptorImageInfo info)
{
    write.pImageInfo = &info;
    vkUpdateDescriptorSets(gpu->device, 1, &write, 0, NULL);
}

static void run_on_storage_images(gpu *gpu, const char *shader, VkImageView x, VkImageView y)
{
    const VkDescriptorType type = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE;
    kernel kernel =
        make_kernel(gpu, shader, make_set_layout(gpu, 0, (binding[]){{type}, {type}}, 2));
    VkDescriptorSet set = make_set(gpu, kernel.set_layouts[0], NULL);
    write_image(gpu, descriptor_write(set, 0, type), (VkDescriptorImageInfo){NULL, x, GENERAL});
    write_image(gpu, descriptor_write(set, 1, type), (VkDescriptorImageInfo){NULL, y, GENERAL});
    run_dispatch(gpu, &kernel, set, 1);
}

static int scale_image(gpu *gpu, part x, part y)
{
    words input = fill(gpu, x, GENERAL), got;
    fill(gpu, y, GENERAL);
    run_on_storage_images(gpu, "storage_image.comp",
                          create_view(gpu, view_info(x, VK_FORMAT_R32_UINT)),
                          create_view(gpu, view_info(y, VK_FORMAT_R32_UINT)));
    read_part(gpu, y, &got, BYTES);
    expect_words(got, scaled(input, 1));
    return 1;
}

static int storage_images(gpu *gpu)
{
    VkImageCreateInfo info = image_info(
        VK_FORMAT_R32_UINT, SIDE, VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT);
    part x = whole(create_image(gpu, info));
    info.usage |= VK_IMAGE_USAGE_TRANSFER_SRC_BIT;
    return scale_image(gpu, x, whole(create_image(gpu, info)));
}

/* Two layers of one level, seen in another format. The rest of the image has no layout yet. */
static int image_views(gpu *gpu)
{
    VkImageCreateInfo info =
        image_info(VK_FORMAT_R8G8B8A8_UNORM, 2 * SIDE,
                   VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT |
                       VK_IMAGE_USAGE_TRANSFER_SRC_BIT);
    info.flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT;
    info.mipLevels = info.arrayLayers = 3;
    VkImage image = create_image(gpu, info);
    return scale_image(gpu, (part){image, COLOR, 1, 2, SIDE}, (part){image, COLOR, 1, 1, SIDE});
}

image make_sampled_image(gpu *gpu, words *input)
{
    image made = make_word_image(gpu, VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT);
    *input = fill(gpu, whole(made.handle), READ_ONLY);
    return made;
}

VkSampler make_repeating_sampler(gpu *gpu)
{
    return create_sampler(gpu, VK_SAMPLER_ADDRESS_MODE_REPEAT, NULL);
}

kernel make_sampling_kernel(gpu *gpu)
{
    binding bindings[] = {{VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER},
                          {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER}};
    return make_kernel(gpu, "sampled.comp", make_set_layout(gpu, 0, bindings, 2));
}

VkDescriptorSet make_sampling_set(gpu *gpu, const kernel *kernel, VkImageView x, const buffer *y)
{
    VkDescriptorSet set = make_set(gpu, kernel->set_layouts[0], NULL);
    write_image(gpu, descriptor_write(set, 0, VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER),
                (VkDescriptorImageInfo){make_repeating_sampler(gpu), x, READ_ONLY});
    write_storage(gpu, set, 1, y);
    return set;
}

/* The second dispatch finds the image in the layout that the first one did. */
static int sampled_images(gpu *gpu)
{
    words input;
    image x = make_sampled_image(gpu, &input);
    buffer y = make_buffer(gpu, BYTES, STORAGE_USAGE);
    kernel kernel = make_sampling_kernel(gpu);
    VkDescriptorSet set = make_sampling_set(gpu, &kernel, x.view, &y);
    for (uint32_t add = 0; add < 2; add++) {
        run_dispatch(gpu, &kernel, set, add);
        expect_buffer(gpu, &y, 0, scaled(input, add));
    }
    return 2;
}

static int stencil_image(gpu *gpu)
{
    const VkFormat format = VK_FORMAT_D32_SFLOAT_S8_UINT;
    part x = {
        create_image(gpu, image_info(format, SIDE,
                                     VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT)),
        VK_IMAGE_ASPECT_STENCIL_BIT, .side = SIDE};
    words bytes = fill(gpu, x, READ_ONLY), input;
    for (uint32_t i = 0; i < WORDS; i++)
        input.at[i] = ((const uint8_t *)bytes.at)[i];
    buffer y = make_buffer(gpu, BYTES, STORAGE_USAGE);
    kernel kernel = make_sampling_kernel(gpu);
    VkImageView view = create_view(gpu, view_info(x, format));
    run_dispatch(gpu, &kernel, make_sampling_set(gpu, &kernel, view, &y), 1);
    expect_buffer(gpu, &y, 0, scaled(input, 1));
    return 1;
}

/* As FFmpeg does, it changes the layout by a barrier from a queue family to none. */
int sample_after_half_transfer(gpu *gpu)
{
    image x = make_word_image(gpu, VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT);
    words input = fill(gpu, whole(x.handle), GENERAL);
    buffer y = make_buffer(gpu, BYTES, STORAGE_USAGE);
    kernel kernel = make_sampling_kernel(gpu);
    VkImageMemoryBarrier2 barrier = {TYPE(IMAGE_MEMORY_BARRIER_2),
                                     .srcStageMask = VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT,
                                     .dstStageMask = VK_PIPELINE_STAGE_2_ALL_COMMANDS_BIT,
                                     .dstAccessMask = VK_ACCESS_2_MEMORY_READ_BIT,
                                     .oldLayout = GENERAL,
                                     .newLayout = READ_ONLY,
                                     .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                     .image = x.handle,
                                     .subresourceRange = {COLOR, 0, 1, 0, 1}};
    VkCommandBuffer commands = begin_commands(gpu);
    vkCmdPipelineBarrier2(commands,
                          &(VkDependencyInfo){TYPE(DEPENDENCY_INFO), .imageMemoryBarrierCount = 1,
                                              .pImageMemoryBarriers = &barrier});
    record_dispatch(commands, &kernel, make_sampling_set(gpu, &kernel, x.view, &y), 1);
    run_commands(gpu, commands);
    expect_buffer(gpu, &y, 0, scaled(input, 1));
    return 1;
}

static void hand_to_next_family(gpu *gpu, VkImage image)
{
    VkImageMemoryBarrier barrier = {TYPE(IMAGE_MEMORY_BARRIER),
                                    .oldLayout = READ_ONLY,
                                    .newLayout = READ_ONLY,
                                    .dstQueueFamilyIndex = 1,
                                    .image = image,
                                    .subresourceRange = {COLOR, 0, 1, 0, 1}};
    VkCommandBuffer commands = begin_commands(gpu);
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1, &barrier);
    run_commands(gpu, commands);
}

/* Before the element in use, one is in another layout, one is destroyed and one is unwritten. */
static int sample_from_array(gpu *gpu, bool is_foreign)
{
    if (!gpu->features12.descriptorBindingPartiallyBound)
        return UNSUPPORTED;
    const VkImageUsageFlags usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    binding bindings[] = {
        {VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, 4, VK_DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT},
        {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER}};
    kernel kernel = make_kernel(gpu, "image_array.comp", make_set_layout(gpu, 0, bindings, 2));
    VkDescriptorSet set = make_set(gpu, kernel.set_layouts[0], NULL);
    buffer y = make_buffer(gpu, BYTES, STORAGE_USAGE);
    write_storage(gpu, set, 1, &y);
    image used = make_word_image(gpu, usage), other = make_word_image(gpu, usage);
    words input = fill(gpu, whole(used.handle), READ_ONLY);
    fill(gpu, whole(other.handle), VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL);
    uint32_t kept = gpu->owned_count;
    VkImageView views[] = {other.view, make_word_image(gpu, usage).view, NULL, used.view};
    VkWriteDescriptorSet write = descriptor_write(set, 0, bindings[0].type);
    for (; write.dstArrayElement < COUNT(views); write.dstArrayElement++) {
        VkImageView view = views[write.dstArrayElement];
        if (view)
            write_image(gpu, write, (VkDescriptorImageInfo){NULL, view, READ_ONLY});
    }
    destroy_owned(gpu, kept);
    if (is_foreign)
        hand_to_next_family(gpu, used.handle);
    run_dispatch(gpu, &kernel, set, 3);
    expect_buffer(gpu, &y, 0, scaled(input, 3));
    return 1;
}

static int bindless_images(gpu *gpu)
{
    return sample_from_array(gpu, false);
}

/* Under maintenance9, a family may use another's image. These drivers only pretend to have two. */
int sample_foreign_image(gpu *gpu)
{
    return sample_from_array(gpu, true);
}

/* Under maintenance9, each slice of such an image has a layout of its own. */
static int volume_image(gpu *gpu)
{
    VkImageCreateInfo info = image_info(
        VK_FORMAT_R32_UINT, SIDE / 2, VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT);
    info.flags = VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT;
    info.imageType = VK_IMAGE_TYPE_3D;
    info.extent.depth = SIDE / 2;
    part x = {create_image(gpu, info), COLOR, .side = SIDE / 2, .depth = SIDE / 2};
    words input = fill(gpu, x, READ_ONLY);
    VkImageViewCreateInfo view = view_info(x, info.format);
    view.viewType = VK_IMAGE_VIEW_TYPE_3D;
    binding bindings[] = {{VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER},
                          {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER}};
    kernel kernel = make_kernel(gpu, "volume.comp", make_set_layout(gpu, 0, bindings, 2));
    buffer y = make_buffer(gpu, BYTES, STORAGE_USAGE);
    run_dispatch(gpu, &kernel, make_sampling_set(gpu, &kernel, create_view(gpu, view), &y), 1);
    expect_buffer(gpu, &y, 0, scaled(input, 1));
    return 1;
}

/* An immutable sampler of its own, and a view that reverses the channels. */
static int swizzled_images(gpu *gpu)
{
    const VkFormat format = VK_FORMAT_R8G8B8A8_UNORM;
    VkSampler sampler = create_sampler(gpu, VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE, NULL);
    binding bindings[] = {{VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE},
                          {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER},
                          {VK_DESCRIPTOR_TYPE_SAMPLER, .samplers = &sampler}};
    kernel kernel = make_kernel(gpu, "separate_sampler.comp", make_set_layout(gpu, 0, bindings, 3));
    part x = whole(create_image(
        gpu,
        image_info(format, SIDE, VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT)));
    words input = fill(gpu, x, READ_ONLY);
    VkImageViewCreateInfo view = view_info(x, format);
    view.components = (VkComponentMapping){VK_COMPONENT_SWIZZLE_A, VK_COMPONENT_SWIZZLE_B,
                                           VK_COMPONENT_SWIZZLE_G, VK_COMPONENT_SWIZZLE_R};
    buffer y = make_buffer(gpu, BYTES, STORAGE_USAGE);
    VkDescriptorSet set = make_set(gpu, kernel.set_layouts[0], NULL);
    write_image(gpu, descriptor_write(set, 0, bindings[0].type),
                (VkDescriptorImageInfo){NULL, create_view(gpu, view), READ_ONLY});
    write_storage(gpu, set, 1, &y);
    run_dispatch(gpu, &kernel, set, 2);
    for (uint32_t i = 0; i < WORDS; i++)
        input.at[i] = __builtin_bswap32(input.at[i]);
    expect_buffer(gpu, &y, 0, scaled(input, 2));
    return 1;
}

/* The descriptor is copied from a set whose sampler is immutable, to one whose sampler is not. */
int sample_through_copy(gpu *gpu)
{
    words input;
    image x = make_sampled_image(gpu, &input);
    buffer y = make_buffer(gpu, BYTES, STORAGE_USAGE);
    VkSampler sampler = make_repeating_sampler(gpu);
    binding fixed = {VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, .samplers = &sampler};
    kernel kernel = make_sampling_kernel(gpu);
    VkCopyDescriptorSet copy = {TYPE(COPY_DESCRIPTOR_SET), .descriptorCount = 1,
                                .srcSet = make_set(gpu, make_set_layout(gpu, 0, &fixed, 1), NULL),
                                .dstSet = make_set(gpu, kernel.set_layouts[0], NULL)};
    write_image(gpu, descriptor_write(copy.srcSet, 0, fixed.type),
                (VkDescriptorImageInfo){NULL, x.view, READ_ONLY});
    vkUpdateDescriptorSets(gpu->device, 0, NULL, 1, &copy);
    write_storage(gpu, copy.dstSet, 1, &y);
    run_dispatch(gpu, &kernel, copy.dstSet, 1);
    expect_buffer(gpu, &y, 0, scaled(input, 1));
    return 1;
}

/* Each plane is a storage image, as in FFmpeg. */
static int planes(gpu *gpu)
{
    VkImageCreateInfo info =
        image_info((VkFormat)TWO_PLANES, 2 * SIDE,
                   VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT |
                       VK_IMAGE_USAGE_TRANSFER_SRC_BIT);
    info.flags = VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT | VK_IMAGE_CREATE_EXTENDED_USAGE_BIT;
    VkImageFormatProperties limits;
    if (vkGetPhysicalDeviceImageFormatProperties(gpu->physical, info.format, info.imageType,
                                                 info.tiling, info.usage, info.flags,
                                                 &limits) != VK_SUCCESS)
        return UNSUPPORTED;
    VkImage image = create_image(gpu, info);
    part luma = {image, VK_IMAGE_ASPECT_PLANE_0_BIT, .side = 2 * SIDE};
    part chroma = {image, VK_IMAGE_ASPECT_PLANE_1_BIT, .side = SIDE};
    words input = fill(gpu, luma, GENERAL), sums = {0};
    run_on_storage_images(gpu, "planes.comp", create_view(gpu, view_info(luma, VK_FORMAT_R8_UINT)),
                          create_view(gpu, view_info(chroma, VK_FORMAT_R8G8_UINT)));

    for (uint32_t i = 0; i < BYTES; i++)
        sums.at[i / luma.side / 2 * SIDE + i % luma.side / 2] += ((uint8_t *)&input)[i];
    words wanted = scaled(sums, 1);
    uint16_t got[WORDS];
    read_part(gpu, chroma, got, sizeof got);
    for (uint32_t i = 0; i < WORDS; i++)
        expect(got[i] == (uint16_t)wanted.at[i]);
    return 1;
}

/* The sampler puts the planes together. */
int sample_with_conversion(gpu *gpu)
{
    if (!gpu->features11.samplerYcbcrConversion)
        return UNSUPPORTED;
    const VkFormat format = (VkFormat)TWO_PLANES;
    VkSamplerYcbcrConversionCreateInfo info = {TYPE(SAMPLER_YCBCR_CONVERSION_CREATE_INFO),
                                               .format = format};
    VkSamplerYcbcrConversionInfo with = {TYPE(SAMPLER_YCBCR_CONVERSION_INFO)};
    MUST(vkCreateSamplerYcbcrConversion(gpu->device, &info, NULL, &with.conversion));
    OWN(gpu, vkDestroySamplerYcbcrConversion, with.conversion);
    VkSampler sampler = create_sampler(gpu, VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE, &with);
    binding bindings[] = {{VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, .samplers = &sampler},
                          {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER}};
    kernel kernel = make_kernel(gpu, "ycbcr.comp", make_set_layout(gpu, 0, bindings, 2));

    VkImage image =
        create_image(gpu, image_info(format, 2 * SIDE,
                                     VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT));
    words input =
        fill(gpu, (part){image, VK_IMAGE_ASPECT_PLANE_0_BIT, .side = 2 * SIDE}, READ_ONLY);
    VkImageViewCreateInfo view = view_info(whole(image), format);
    view.pNext = &with;
    buffer y = make_buffer(gpu, BYTES, STORAGE_USAGE);
    VkDescriptorSet set = make_set(gpu, kernel.set_layouts[0], NULL);
    write_image(gpu, descriptor_write(set, 0, bindings[0].type),
                (VkDescriptorImageInfo){NULL, create_view(gpu, view), READ_ONLY});
    write_storage(gpu, set, 1, &y);
    run_dispatch(gpu, &kernel, set, 3);

    /* The conversion may be off by one. */
    words luma, got;
    for (uint32_t i = 0; i < WORDS; i++)
        luma.at[i] = ((uint8_t *)&input)[i];
    words wanted = scaled(luma, 3);
    read_buffer(gpu, &y, 0, &got, BYTES);
    for (uint32_t i = 0; i < WORDS; i++)
        expect(abs((int)(got.at[i] - wanted.at[i])) <= 3);
    return 1;
}

const scenario image_scenarios[] = {
    {"storage-images", storage_images},
    {"image-views", image_views},
    {"sampled-images", sampled_images},
    {"stencil-image", stencil_image},
    {"bindless-images", bindless_images},
    {"volume-image", volume_image},
    {"swizzled-images", swizzled_images},
    {"planes", planes},
    {0},
};
