# Written by --emit-job. Every later release must still read this.
version: 1
name: descriptors.comp
groups: [1, 1, 1]
buffers:
- binding: 0
  format: r32ui
  type: u32
  count: 2
  output: true
  data: [1, 2]
  expect: [9, 2]
- binding: 1
  name: resource1
  type: u32
  count: 128
  data: [10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 110, 120, 130, 140, 150, 160, 170, 180,
    190, 200, 210, 220, 230, 240, 250, 260, 270, 280, 290, 300, 310, 320, 330, 340, 350, 360,
    370, 380, 390, 400, 410, 420, 430, 440, 450, 460, 470, 480, 490, 500, 510, 520, 530, 540,
    550, 560, 570, 580, 590, 600, 610, 620, 630, 640, 650, 660, 670, 680, 690, 700, 710, 720,
    730, 740, 750, 760, 770, 780, 790, 800, 810, 820, 830, 840, 850, 860, 870, 880, 890, 900,
    910, 920, 930, 940, 950, 960, 970, 980, 990, 1000, 1010, 1020, 1030, 1040, 1050, 1060,
    1070, 1080, 1090, 1100, 1110, 1120, 1130, 1140, 1150, 1160, 1170, 1180, 1190, 1200, 1210,
    1220, 1230, 1240, 1250, 1260, 1270, 1280]
- binding: 1
  element: 1
  offset: 256
  range: 4
  same_as: resource1
- binding: 1
  element: 2
  type: u32
  count: 1
  fill: 3000
- binding: 3
  type: u32
  count: 2
  output: true
  fill: 0
  expect: [3662, {f32: {min: 1.9, max: 2.1}}]
images:
- binding: 2
  sampler: {filter: linear, address: [repeat, repeat, repeat]}
  format: r32f
  type: f32
  size: [2, 1]
  data: [1, 3]
shader:
  assembly: |
    ; SPIR-V
    ; Version: 1.3
    ; Generator: Google Shaderc over Glslang; 11
    ; Bound: 56
    ; Schema: 0
                   OpCapability Shader
                   OpCapability ImageBuffer
              %1 = OpExtInstImport "GLSL.std.450"
                   OpMemoryModel Logical GLSL450
                   OpEntryPoint GLCompute %main "main"
                   OpExecutionMode %main LocalSize 1 1 1
                   OpSource GLSL 450
                   OpSourceExtension "GL_GOOGLE_cpp_style_line_directive"
                   OpSourceExtension "GL_GOOGLE_include_directive"
                   OpName %main "main"
                   OpName %Out "Out"
                   OpMemberName %Out 0 "sum"
                   OpMemberName %Out 1 "middle"
                   OpName %_ ""
                   OpName %texels "texels"
                   OpName %Part "Part"
                   OpMemberName %Part 0 "value"
                   OpName %parts "parts"
                   OpName %picture "picture"
                   OpMemberDecorate %Out 0 Offset 0
                   OpMemberDecorate %Out 1 Offset 4
                   OpDecorate %Out Block
                   OpDecorate %_ DescriptorSet 0
                   OpDecorate %_ Binding 3
                   OpDecorate %texels DescriptorSet 0
                   OpDecorate %texels Binding 0
                   OpMemberDecorate %Part 0 Offset 0
                   OpDecorate %Part Block
                   OpDecorate %parts DescriptorSet 0
                   OpDecorate %parts Binding 1
                   OpDecorate %picture DescriptorSet 0
                   OpDecorate %picture Binding 2
           %void = OpTypeVoid
              %3 = OpTypeFunction %void
           %uint = OpTypeInt 32 0
          %float = OpTypeFloat 32
            %Out = OpTypeStruct %uint %float
    %_ptr_StorageBuffer_Out = OpTypePointer StorageBuffer %Out
              %_ = OpVariable %_ptr_StorageBuffer_Out StorageBuffer
            %int = OpTypeInt 32 1
          %int_0 = OpConstant %int 0
             %13 = OpTypeImage %uint Buffer 0 0 0 2 R32ui
    %_ptr_UniformConstant_13 = OpTypePointer UniformConstant %13
         %texels = OpVariable %_ptr_UniformConstant_13 UniformConstant
          %int_1 = OpConstant %int 1
         %v4uint = OpTypeVector %uint 4
         %uint_0 = OpConstant %uint 0
           %Part = OpTypeStruct %uint
         %uint_3 = OpConstant %uint 3
    %_arr_Part_uint_3 = OpTypeArray %Part %uint_3
    %_ptr_StorageBuffer__arr_Part_uint_3 = OpTypePointer StorageBuffer %_arr_Part_uint_3
          %parts = OpVariable %_ptr_StorageBuffer__arr_Part_uint_3 StorageBuffer
    %_ptr_StorageBuffer_uint = OpTypePointer StorageBuffer %uint
          %int_2 = OpConstant %int 2
             %39 = OpTypeImage %float 2D 0 0 0 1 Unknown
             %40 = OpTypeSampledImage %39
    %_ptr_UniformConstant_40 = OpTypePointer UniformConstant %40
        %picture = OpVariable %_ptr_UniformConstant_40 UniformConstant
        %v2float = OpTypeVector %float 2
      %float_0_5 = OpConstant %float 0.5
             %46 = OpConstantComposite %v2float %float_0_5 %float_0_5
        %float_0 = OpConstant %float 0
        %v4float = OpTypeVector %float 4
    %_ptr_StorageBuffer_float = OpTypePointer StorageBuffer %float
         %uint_9 = OpConstant %uint 9
             %55 = OpConstantComposite %v4uint %uint_9 %uint_9 %uint_9 %uint_9
           %main = OpFunction %void None %3
              %5 = OpLabel
             %16 = OpLoad %13 %texels
             %19 = OpImageRead %v4uint %16 %int_1
             %21 = OpCompositeExtract %uint %19 0
             %28 = OpAccessChain %_ptr_StorageBuffer_uint %parts %int_0 %int_0
             %29 = OpLoad %uint %28
             %30 = OpIAdd %uint %21 %29
             %31 = OpAccessChain %_ptr_StorageBuffer_uint %parts %int_1 %int_0
             %32 = OpLoad %uint %31
             %33 = OpIAdd %uint %30 %32
             %35 = OpAccessChain %_ptr_StorageBuffer_uint %parts %int_2 %int_0
             %36 = OpLoad %uint %35
             %37 = OpIAdd %uint %33 %36
             %38 = OpAccessChain %_ptr_StorageBuffer_uint %_ %int_0
                   OpStore %38 %37
             %43 = OpLoad %40 %picture
             %49 = OpImageSampleExplicitLod %v4float %43 %46 Lod %float_0
             %50 = OpCompositeExtract %float %49 0
             %52 = OpAccessChain %_ptr_StorageBuffer_float %_ %int_1
                   OpStore %52 %50
             %53 = OpLoad %13 %texels
                   OpImageWrite %53 %int_0 %55
                   OpReturn
                   OpFunctionEnd
