// libdw splits the section into entries, but leaves their addresses encoded. The encodings are in
// the Linux Standard Base, under "Exception Frames".
#include "symbols/function_bounds.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/cursor.h"
#include "base/map.h"

enum { FORMAT_MASK = 0x0f, APPLICATION_MASK = 0xf0 };

struct eh_frame {
    const unsigned char *identity; // the ELF header's
    Elf_Data *data;
    uint64_t address;
    struct map encodings; // one more than that of each CIE's FDEs, by its offset
};

static size_t address_size(const struct eh_frame *section) {
    return section->identity[EI_CLASS] == ELFCLASS32 ? sizeof(uint32_t) : sizeof(uint64_t);
}

// Linkers use no LEB128 here, since they must patch these in place.
static uint64_t read_number(const struct eh_frame *section, struct cursor *c, uint8_t encoding) {
    static const uint8_t SIZES[] = {
        [DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8, [FORMAT_MASK] = 0};
    unsigned format = encoding & FORMAT_MASK & ~DW_EH_PE_signed;
    size_t size = format == DW_EH_PE_absptr ? address_size(section) : SIZES[format];
    if (!size) {
        cursor_fail(c);
        return 0;
    }
    uint64_t number = cursor_unsigned(c, size, section->identity[EI_DATA] == ELFDATA2MSB);
    uint64_t sign = encoding & DW_EH_PE_signed ? UINT64_C(1) << (8 * size - 1) : 0;
    return (number ^ sign) - sign;
}

// After a `z`, each of the letters P, L and R has its data, in their order.
static uint8_t encoding_of_fdes(const struct eh_frame *section, const Dwarf_CIE *cie) {
    if (*cie->augmentation != 'z')
        return *cie->augmentation ? DW_EH_PE_omit : DW_EH_PE_absptr;
    struct cursor c = cursor_over(
        (struct text){(const char *)cie->augmentation_data ?: "", cie->augmentation_data_size});
    for (const char *letter = cie->augmentation + 1; *letter; letter++) {
        uint8_t encoding = strchr("PLR", *letter) ? cursor_unsigned(&c, 1, false) : 0;
        if (*letter == 'R')
            return c.overrun ? DW_EH_PE_omit : encoding;
        if (*letter == 'P')
            read_number(section, &c, encoding);
    }
    return DW_EH_PE_absptr;
}

static void add_fde(struct ranges *functions, const struct eh_frame *section,
                    const Dwarf_FDE *fde) {
    uint8_t encoding = map_get(&section->encodings, fde->CIE_pointer, 0) - 1;
    unsigned application = encoding & APPLICATION_MASK;
    struct cursor c = cursor_over((struct text){(const char *)fde->start, fde->end - fde->start});
    uint64_t start = read_number(section, &c, encoding), size = read_number(section, &c, encoding);
    if (application == DW_EH_PE_pcrel)
        start += section->address + (fde->start - (const uint8_t *)section->data->d_buf);
    if (address_size(section) == sizeof(uint32_t))
        start = (uint32_t)start;
    if (!c.overrun && size < UINT32_MAX &&
        (application == DW_EH_PE_pcrel || application == DW_EH_PE_absptr))
        ranges_add(functions, (struct range){start, start + size});
}

void read_function_bounds(struct ranges *functions, const struct elf_file *program) {
    Elf_Scn *found = elf_file_section(program, ".eh_frame");
    Elf_Data *data = elf_rawdata(found, NULL);
    GElf_Shdr header;
    if (!data || !data->d_buf || !gelf_getshdr(found, &header))
        return;
    struct eh_frame section = {(const unsigned char *)elf_getident(program->elf, NULL), data,
                               header.sh_addr};
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next;
         dwarf_next_cfi(section.identity, data, true, at, &next, &entry) == 0; at = next)
        if (dwarf_cfi_cie_p(&entry))
            map_put(&section.encodings, at, 0, encoding_of_fdes(&section, &entry.cie) + 1);
        else
            add_fde(functions, &section, &entry.fde);
    map_deinit(&section.encodings);
    ranges_prepare(functions);
}
