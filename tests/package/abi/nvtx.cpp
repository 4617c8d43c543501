// busytime's copies of NVTX's constants and structs, against this toolkit's headers. It need only
// compile.
#include <busytime/detail/capture/scopes/nvtx_abi.hpp>

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#endif
// The macro tells that the header is this toolkit's, and not a newer one's on the system path.
#if __has_include(<nvtx3/nvToolsExtPayload.h>) && defined(NVTX_NULLPTR)
#include <nvtx3/nvToolsExtPayload.h>
#endif

#include "mirror.hpp"

namespace nvtx = busytime::detail::nvtx;

#ifdef NVTX_VERSION

SAME_VALUE(nvtx::start_attributes, NVTX_CBID_CORE_RangeStartEx);
SAME_VALUE(nvtx::start_ascii, NVTX_CBID_CORE_RangeStartA);
SAME_VALUE(nvtx::start_wide, NVTX_CBID_CORE_RangeStartW);
SAME_VALUE(nvtx::end, NVTX_CBID_CORE_RangeEnd);
SAME_VALUE(nvtx::push_attributes, NVTX_CBID_CORE_RangePushEx);
SAME_VALUE(nvtx::push_ascii, NVTX_CBID_CORE_RangePushA);
SAME_VALUE(nvtx::push_wide, NVTX_CBID_CORE_RangePushW);
SAME_VALUE(nvtx::pop, NVTX_CBID_CORE_RangePop);
SAME_VALUE(nvtx::domain_start, NVTX_CBID_CORE2_DomainRangeStartEx);
SAME_VALUE(nvtx::domain_end, NVTX_CBID_CORE2_DomainRangeEnd);
SAME_VALUE(nvtx::domain_push, NVTX_CBID_CORE2_DomainRangePushEx);
SAME_VALUE(nvtx::domain_pop, NVTX_CBID_CORE2_DomainRangePop);

namespace attributes_layout {
using ours = nvtx::attributes;
using theirs = nvtxEventAttributes_v2;
static_assert(sizeof(ours) == sizeof(theirs));
SAME_MEMBER(payload_type, payloadType);
SAME_MEMBER(payload_count, reserved0);
SAME_MEMBER(payloads, payload);
SAME_MEMBER(message_type, messageType);
SAME_MEMBER(text, message);
}  // namespace attributes_layout

#endif
#ifdef NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NAME

SAME_VALUE(nvtx::payload_extension, NVTX_EXT_PAYLOAD_MODULEID);
SAME_VALUE(static_cast<std::int32_t>(nvtx::extended_payload), NVTX_PAYLOAD_TYPE_EXT);
SAME_VALUE(nvtx::register_schema, NVTX3EXT_CBID_nvtxPayloadSchemaRegister);
SAME_VALUE(nvtx::payload_push, NVTX3EXT_CBID_nvtxRangePushPayload);
SAME_VALUE(nvtx::payload_pop, NVTX3EXT_CBID_nvtxRangePopPayload);
SAME_VALUE(nvtx::payload_start, NVTX3EXT_CBID_nvtxRangeStartPayload);
SAME_VALUE(nvtx::payload_end, NVTX3EXT_CBID_nvtxRangeEndPayload);
SAME_VALUE(nvtx::is_enabled, NVTX3EXT_CBID_nvtxDomainIsEnabled);
SAME_VALUE(nvtx::pointer, NVTX_PAYLOAD_ENTRY_FLAG_POINTER);
SAME_VALUE(nvtx::relative,
           NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_BASE | NVTX_PAYLOAD_ENTRY_FLAG_OFFSET_FROM_HERE);
SAME_VALUE(nvtx::fixed_array, NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_FIXED_SIZE);
SAME_VALUE(nvtx::zero_terminated, NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_ZERO_TERMINATED);
SAME_VALUE(nvtx::event_message, NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE);
SAME_VALUE(nvtx::c_string, NVTX_PAYLOAD_ENTRY_TYPE_CSTRING);
SAME_VALUE(nvtx::utf8_string, NVTX_PAYLOAD_ENTRY_TYPE_CSTRING_UTF8);
SAME_VALUE(nvtx::registered_string, NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE);
SAME_VALUE(nvtx::has_name, NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NAME);
SAME_VALUE(nvtx::has_entries, NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES);
SAME_VALUE(nvtx::has_alignment, NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ALIGNMENT);
SAME_VALUE(nvtx::has_id, NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID);
SAME_VALUE(nvtx::first_dynamic_schema, NVTX_PAYLOAD_SCHEMA_ID_DYNAMIC_START);

namespace extension_layout {
using ours = nvtx::extension;
using theirs = nvtxExtModuleInfo_t;
SAME_MEMBER(id, moduleId);
SAME_MEMBER(compatibility, compatId);
SAME_MEMBER(segment_count, segmentsCount);
SAME_MEMBER(segments, segments);
}  // namespace extension_layout

namespace entry_layout {
using ours = nvtx::schema_entry;
using theirs = nvtxPayloadSchemaEntry_t;
static_assert(sizeof(ours) == sizeof(theirs));
SAME_MEMBER(type, type);
SAME_MEMBER(length, arrayOrUnionDetail);
SAME_MEMBER(offset, offset);
}  // namespace entry_layout

namespace schema_layout {
using ours = nvtx::schema;
using theirs = nvtxPayloadSchemaAttr_t;
SAME_MEMBER(name, name);
SAME_MEMBER(entries, entries);
SAME_MEMBER(entry_count, numEntries);
SAME_MEMBER(alignment, packAlign);
SAME_MEMBER(id, schemaId);
}  // namespace schema_layout

#endif
