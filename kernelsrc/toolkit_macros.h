// Stand-ins for the toolkit's macros that do not parse as a call. They give the shape of the code, and are never built.
#define BEGIN_TILING_DATA_DEF(name) struct name {
#define TILING_DATA_FIELD_DEF(type, name) type name;
#define TILING_DATA_FIELD_DEF_ARR(type, count, name) type name[count];
#define TILING_DATA_FIELD_DEF_STRUCT(type, name) type name;
#define END_TILING_DATA_DEF \
    }                       \
    ;
#define REGISTER_TILING_DATA_CLASS(op, name)
#define EXTERN_IMPL_BUFPOOL(name, position, count)
#define ASCENDC_TPL_ARGS_DECL(...)
#define ASCENDC_TPL_SEL(...)
#define BEGIN_TUNING_TILING_DEF(name) struct name {
#define TUNING_TILING_DATA_FIELD_DEF(type, name) type name;
#define END_TUNING_TILING_DEF }
#define OP_CHECK_IF(failed, report, leave) \
    do {                                   \
        if (failed) {                      \
            report;                        \
            leave;                         \
        }                                  \
    } while (0)
#define GET_TILING_DATA_WITH_STRUCT(type, name, tiling) type& name = *reinterpret_cast<type*>(tiling);
#define COPY_TILING_WITH_ARRAY(type, count, source, name) const auto name = reinterpret_cast<const type*>(source);
