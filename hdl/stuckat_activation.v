// Turns an accumulator of the selected layer into that layer's output, as a signed raw integer. A layer narrows it,
// scales it or compares it with thresholds, and may look the result up in a table.
// Layer 0 is lowest in each per-layer parameter.
// Latency: 2 + EXTRA_LATENCY cycles after `valid`; the result holds until the next one.
// Python twin: stuckat.spec.networks.network.Network.activate.
`default_nettype none

module stuckat_activation #(
    parameter integer         LAYERS          = 1,
    parameter integer         LAYER_BITS      = 1,   // width of a layer's number
    parameter integer         FIRST_UNIT      = 0,   // the network's units before these layers
    parameter integer         UNITS           = 1,   // of all these layers
    parameter integer         ACC_BITS        = 40,  // width of the accumulator
    parameter integer         VALUE_BITS      = 16,  // of the result, which holds any output and its sign
    parameter [32*LAYERS-1:0] OUT_BITS        = 16,  // per layer: width of an output
    parameter [32*LAYERS-1:0] ENCODING        = 0,   // per layer, of an output: 0 signed, 1 unsigned, 2 bipolar
    parameter [32*LAYERS-1:0] STAGE           = 0,   // per layer: 0 narrow, 1 clamp first, 2 scale, 3 thresholds
    parameter integer         EXTRA_LATENCY   = 0,   // as stuckat_mlp works it out
    parameter [32*LAYERS-1:0] SHIFT           = 12,  // per layer, signed: right shift to the output or the table's bin
    parameter integer         ROUNDING        = 1,   // of that shift: 0 floor, 1 half up, 2 half even
    parameter integer         WRAP            = 0,   // an output that does not fit: 0 saturates, 1 wraps
    parameter [32*LAYERS-1:0] RELU            = 0,   // per layer: 1 for relu
    parameter [32*LAYERS-1:0] NARROW          = 0,   // per layer: 1 to saturate one short of the extreme word
    parameter [32*LAYERS-1:0] LEAK            = 0,   // per layer of STAGE 1: the slope below zero, times 2**16
    parameter [32*LAYERS-1:0] ZERO            = 0,   // per layer, signed: the outputs' zero point
    parameter [64*LAYERS-1:0] LOW             = 0,   // per layer, 64 bits: STAGE 1's floor, or the least result
    parameter [64*LAYERS-1:0] HIGH            = 0,   // per layer, 64 bits: STAGE 1's ceiling, or the greatest result
    parameter [32*LAYERS-1:0] SCALE_ROUNDING  = 0,   // per layer of STAGE 2: as in stuckat_round
    parameter [32*LAYERS-1:0] MULTIPLIER_BITS = 0,   // per layer of STAGE 2: width of a multiplier, with its sign
    parameter [32*LAYERS-1:0] OFFSET_BITS     = 0,   // per layer of STAGE 2: of an offset; 0 if it has none
    parameter integer         SCALE_BITS      = 0,   // as SUM_BITS in stuckat_scale
    parameter [32*LAYERS-1:0] THRESHOLD_BITS  = 0,   // per layer of STAGE 3: width of a threshold
    parameter [UNITS-1:0]     FALLING         = 0,   // per unit of STAGE 3: 1 if its output falls
    parameter [32*LAYERS-1:0] INDEX_BITS      = 0,   // per layer: log2 of its table's entries; 0 for none
    parameter [32*LAYERS-1:0] TABLE_BASE      = 0,   // per layer: its table's first row
    parameter integer         TABLE_DEPTH     = 0,   // rows of all tables together
    parameter integer         GUARDED         = 0,   // 1 for SECDED on its ROMs
    parameter integer         SLOTS           = 0,   // of the saboteur on each ROM
    parameter [3:0]           TABLE_PART      = 5,   // the commands that the tables' obeys
    parameter [3:0]           THRESHOLD_PART  = 6,   // and the thresholds'
    parameter                 TABLE_FILE      = "",  // $readmemh images
    parameter                 MULTIPLIER_FILE = "",
    parameter                 SHIFT_FILE      = "",
    parameter                 OFFSET_FILE     = "",
    parameter                 THRESHOLD_FILE  = ""
) (
    input  wire                  clk,
    input  wire                  rst,     // with the next three, for the saboteurs alone
    input  wire                  cfg_valid,
    input  wire [207:0]          cfg_command,
    input  wire [7:0]            cfg_copy,
    input  wire                  rewind,  // the next accumulator is unit 0's; the others follow in order
    input  wire                  valid,
    input  wire [LAYER_BITS-1:0] layer,
    input  wire [ACC_BITS-1:0]   acc,
    output wire [VALUE_BITS-1:0] result,
    output wire [1:0]            flags    // with it: {uncorrectable, corrected}, in the words that it was made from
);
    localparam integer STAGE_CLAMP = 1, STAGE_SCALE = 2, STAGE_THRESHOLDS = 3;
    localparam integer UNSIGNED = 1, BIPOLAR = 2;
    localparam integer UNIT_BITS = $clog2(UNITS + 1);
    localparam integer TABLE_CYCLES = TABLE_DEPTH > 0 ? GUARDED : 0;    // of its decoder
    localparam integer STAGE_CYCLES = EXTRA_LATENCY - TABLE_CYCLES;     // the rest of EXTRA_LATENCY
    localparam HAS_SCALE = MULTIPLIER_BITS != 0, HAS_THRESHOLDS = THRESHOLD_BITS != 0;

    function integer widest(input [32*LAYERS-1:0] widths);
        integer n;
        begin
            widest = 1;
            for (n = 0; n < LAYERS; n = n + 1) if (widths[32*n +: 32] > widest) widest = widths[32*n +: 32];
        end
    endfunction

    // How many thresholds each unit of a layer has
    function [32*LAYERS-1:0] threshold_counts(input integer layers);
        integer n;
        for (n = 0; n < layers; n = n + 1)
            if (STAGE[32*n +: 32] != STAGE_THRESHOLDS) threshold_counts[32*n +: 32] = 0;
            else if (ENCODING[32*n +: 32] == BIPOLAR) threshold_counts[32*n +: 32] = 1;
            else threshold_counts[32*n +: 32] = HIGH[64*n +: 32] - LOW[64*n +: 32];
    endfunction

    function [32*LAYERS-1:0] entry_bits(input integer layers);
        integer n;
        for (n = 0; n < layers; n = n + 1) entry_bits[32*n +: 32] = INDEX_BITS[32*n +: 32] != 0 ? OUT_BITS[32*n +: 32] : 0;
    endfunction

    // A table's bins have no zero point.
    function [32*LAYERS-1:0] scale_zeros(input integer layers);
        integer n;
        for (n = 0; n < layers; n = n + 1)
            scale_zeros[32*n +: 32] = INDEX_BITS[32*n +: 32] == 0 ? ZERO[32*n +: 32] : 32'd0;
    endfunction

    // Layers may share a table's rows, so the saboteur numbers the entries as if each layer had its own.
    function integer entries_before(input integer k);
        integer n;
        begin
            entries_before = 0;
            for (n = 0; n < k; n = n + 1)
                if (INDEX_BITS[32*n +: 32] != 0) entries_before = entries_before + (1 << INDEX_BITS[32*n +: 32]);
        end
    endfunction

    function [32*LAYERS-1:0] row_to_entry(input integer layers);
        integer n;
        for (n = 0; n < layers; n = n + 1) row_to_entry[32*n +: 32] = entries_before(n) - TABLE_BASE[32*n +: 32];
    endfunction

    // ---- The scale and the thresholds, which the layers share ----

    wire [UNIT_BITS-1:0] unit;
    wire [31:0] scaled;
    wire [7:0] count;
    wire falling;
    wire [1:0] scale_flags, threshold_flags;

    generate
        if (HAS_SCALE || HAS_THRESHOLDS) begin : g_units
            reg [UNIT_BITS-1:0] units_done;

            always @(posedge clk)
                if (rewind) units_done <= 0;
                else if (valid) units_done <= units_done + 1'b1;

            assign unit = units_done;
        end else begin : g_no_units
            assign unit = {UNIT_BITS{1'b0}};
        end

        if (HAS_SCALE) begin : g_scale
            localparam integer MULTIPLIER_RAW = widest(MULTIPLIER_BITS), OFFSET_RAW = widest(OFFSET_BITS);
            wire [MULTIPLIER_RAW-1:0] multiplier;
            wire [5:0] shift;
            wire [OFFSET_RAW-1:0] offset;
            wire [1:0] rom_flags;
            wire scaling;
            wire [LAYER_BITS-1:0] scaling_layer;
            wire [ACC_BITS-1:0] scaling_acc;

            stuckat_scale_roms #(
                .LAYERS(LAYERS), .LAYER_BITS(LAYER_BITS), .FIRST_UNIT(FIRST_UNIT), .UNITS(UNITS), .UNIT_BITS(UNIT_BITS),
                .MULTIPLIER_BITS(MULTIPLIER_BITS), .OFFSET_BITS(OFFSET_BITS), .MULTIPLIER_RAW(MULTIPLIER_RAW),
                .OFFSET_RAW(OFFSET_RAW), .GUARDED(GUARDED), .SLOTS(SLOTS),
                .MULTIPLIER_FILE(MULTIPLIER_FILE), .SHIFT_FILE(SHIFT_FILE), .OFFSET_FILE(OFFSET_FILE)
            ) roms (
                .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
                .valid(valid), .layer(layer), .unit(unit), .multiplier(multiplier), .shift(shift), .offset(offset),
                .flags(rom_flags)
            );

            stuckat_delay #(.BITS(1 + LAYER_BITS + ACC_BITS), .CYCLES(GUARDED)) decoding (
                .clk(clk), .early({valid, layer, acc}), .late({scaling, scaling_layer, scaling_acc})
            );

            stuckat_scale #(
                .LAYERS(LAYERS), .LAYER_BITS(LAYER_BITS), .ACC_BITS(ACC_BITS), .MULTIPLIER_BITS(MULTIPLIER_RAW),
                .OFFSET_BITS(OFFSET_RAW), .SUM_BITS(SCALE_BITS), .ROUNDING(SCALE_ROUNDING), .ZERO(scale_zeros(LAYERS)),
                .LOW(LOW), .HIGH(HIGH)
            ) scale (
                .clk(clk), .valid(scaling), .layer(scaling_layer), .acc(scaling_acc), .multiplier(multiplier),
                .shift(shift), .offset(offset), .result(scaled)
            );

            stuckat_delay #(.BITS(2), .CYCLES(STAGE_CYCLES - GUARDED)) flag_delay (
                .clk(clk), .early(rom_flags), .late(scale_flags)
            );
        end else begin : g_no_scale
            assign {scale_flags, scaled} = 0;
        end

        if (HAS_THRESHOLDS) begin : g_thresholds
            wire [UNITS-1:0] falling_from_unit = FALLING >> unit;
            wire [7:0] early_count;
            wire [1:0] early_flags;

            stuckat_threshold #(
                .LAYERS(LAYERS), .LAYER_BITS(LAYER_BITS), .UNITS(UNITS), .UNIT_BITS(UNIT_BITS), .ACC_BITS(ACC_BITS),
                .STEPS(threshold_counts(LAYERS)), .BITS(THRESHOLD_BITS), .PART(THRESHOLD_PART), .GUARDED(GUARDED),
                .SLOTS(SLOTS), .FILE(THRESHOLD_FILE)
            ) threshold (
                .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
                .valid(valid), .layer(layer), .unit(unit), .acc(acc), .count(early_count), .flags(early_flags)
            );

            stuckat_delay #(.BITS(10), .CYCLES(STAGE_CYCLES - 2 - GUARDED)) count_delay (
                .clk(clk), .early({early_flags, early_count}), .late({threshold_flags, count})
            );

            stuckat_delay #(.BITS(1), .CYCLES(1 + STAGE_CYCLES)) falling_delay (
                .clk(clk), .early(falling_from_unit[0]), .late(falling)
            );

            wire unused = &{1'b0, falling_from_unit};
        end else begin : g_no_thresholds
            assign {threshold_flags, falling, count} = 0;
        end
    endgenerate

    // ---- Per layer, 1 + STAGE_CYCLES cycles after `valid`: its output or, if it has a table, the row to read ----

    wire [31:0] output_or_row [0:LAYERS-1];
    wire [LAYERS-1:0] has_table;

    genvar k;
    generate
        for (k = 0; k < LAYERS; k = k + 1) begin : g_layer
            localparam IS_TABLE = INDEX_BITS[32*k +: 32] != 0;
            localparam IS_UNSIGNED = !IS_TABLE && ENCODING[32*k +: 32] == UNSIGNED;
            localparam integer BITS = IS_TABLE ? INDEX_BITS[32*k +: 32] : OUT_BITS[32*k +: 32] + (IS_UNSIGNED ? 1 : 0);
            localparam [31:0] MIDDLE = IS_TABLE ? TABLE_BASE[32*k +: 32] + (32'd1 << (BITS - 1)) : 32'd0;

            assign has_table[k] = IS_TABLE;

            if (STAGE[32*k +: 32] == STAGE_SCALE) begin : g_scaled
                assign output_or_row[k] = scaled + MIDDLE;
            end else if (STAGE[32*k +: 32] == STAGE_THRESHOLDS) begin : g_compared
                wire [31:0] steps = {24'd0, count} << (ENCODING[32*k +: 32] == BIPOLAR ? 1 : 0);
                assign output_or_row[k] = falling ? HIGH[64*k +: 32] - steps : LOW[64*k +: 32] + steps;
            end else begin : g_narrowed
                localparam signed [63:0] FLOOR = LOW[64*k +: 64], CEILING = HIGH[64*k +: 64];
                localparam integer CLAMP_CYCLES = STAGE[32*k +: 32] == STAGE_CLAMP ? 2 : 0;
                // A bound beyond the accumulator's range lifts the result out of that range.
                localparam LIFTED = CLAMP_CYCLES != 0
                                 && ((FLOOR >>> (ACC_BITS - 1)) > 0 || (CEILING >>> (ACC_BITS - 1)) < -1);
                localparam integer CLAMPED_BITS = LIFTED ? 64 : ACC_BITS;

                // An unsigned output is narrowed with a sign. A narrow format leaves out its extreme word.
                localparam [BITS-1:0] ONE = 1, SIGN = ONE << (BITS - 1);
                localparam [BITS-1:0] UNUSED_WORD  = IS_UNSIGNED ? ~SIGN : SIGN;
                localparam [BITS-1:0] NEAREST_WORD = IS_UNSIGNED ? UNUSED_WORD - ONE : UNUSED_WORD + ONE;
                localparam IS_CUT = RELU[32*k] || (IS_UNSIGNED && WRAP == 0);

                wire [CLAMPED_BITS-1:0] clamped;
                wire [BITS-1:0] fitted, narrow;
                wire is_clamped;

                if (CLAMP_CYCLES != 0) begin : g_clamp
                    stuckat_clamp #(
                        .ACC_BITS(ACC_BITS), .BITS(CLAMPED_BITS), .LEAK(LEAK[32*k +: 32]),
                        .FLOOR(FLOOR), .CEILING(CEILING)
                    ) clamp (.clk(clk), .valid(valid), .acc(acc), .result(clamped));
                end else begin : g_no_clamp
                    assign clamped = acc;
                end

                stuckat_delay #(.BITS(1), .CYCLES(CLAMP_CYCLES)) clamping (.clk(clk), .early(valid), .late(is_clamped));

                stuckat_requantize #(
                    .IN_BITS(CLAMPED_BITS), .OUT_BITS(BITS), .SHIFT($signed(SHIFT[32*k +: 32])),
                    .ROUNDING(IS_TABLE ? 0 : ROUNDING), .WRAP(IS_TABLE ? 0 : WRAP), .RELU(IS_CUT ? 1 : 0)
                ) requantize (.clk(clk), .valid(is_clamped), .value(clamped), .result(fitted));

                wire [BITS-1:0] masked   = IS_UNSIGNED ? fitted & ~SIGN : fitted;
                wire [BITS-1:0] in_range = NARROW[32*k] && fitted == UNUSED_WORD ? NEAREST_WORD : masked;

                stuckat_delay #(.BITS(BITS), .CYCLES(STAGE_CYCLES - CLAMP_CYCLES)) delay (
                    .clk(clk), .early(in_range), .late(narrow)
                );

                assign output_or_row[k] = {{(32 - BITS){narrow[BITS-1]}}, narrow} + MIDDLE;
            end
        end
    endgenerate

    // ---- Choose the layer, and read its table ----

    wire late_valid;
    wire [LAYER_BITS-1:0] late_layer;

    stuckat_delay #(.BITS(1 + LAYER_BITS), .CYCLES(STAGE_CYCLES)) layer_delay (
        .clk(clk), .early({valid, layer}), .late({late_valid, late_layer})
    );

    localparam LAYER_INDEX = LAYERS > 1 ? $clog2(LAYERS) : 1;

    reg selecting, is_entry;
    reg [LAYER_INDEX-1:0] index;
    reg [VALUE_BITS-1:0] computed;
    reg [1:0] computed_flags;
    wire [31:0] selected = output_or_row[index];

    always @(posedge clk) begin
        selecting <= late_valid;
        if (late_valid) index <= LAYERS > 1 ? late_layer[LAYER_INDEX-1:0] : {LAYER_INDEX{1'b0}};
        if (selecting) begin
            computed       <= selected[VALUE_BITS-1:0];
            computed_flags <= scale_flags | threshold_flags;
            is_entry       <= has_table[index];
        end
    end

    wire [VALUE_BITS-1:0] direct, entry;
    wire [1:0] direct_flags, entry_flags;
    wire from_table;

    stuckat_delay #(.BITS(3 + VALUE_BITS), .CYCLES(TABLE_CYCLES)) table_delay (
        .clk(clk), .early({is_entry, computed_flags, computed}), .late({from_table, direct_flags, direct})
    );

    generate
        if (TABLE_DEPTH > 0) begin : g_table
            localparam integer NAME_BITS = $clog2(entries_before(LAYERS));
            localparam [32*LAYERS-1:0] TO_ENTRY = row_to_entry(LAYERS);

            stuckat_rom #(
                .PART(TABLE_PART), .LAYERS(LAYERS), .LAYER_BITS(LAYER_INDEX), .DEPTH(TABLE_DEPTH), .ROW_BITS(32),
                .NAME_BITS(NAME_BITS), .DATA_BITS(entry_bits(LAYERS)), .ENCODING(ENCODING), .RAW_BITS(VALUE_BITS),
                .GUARDED(GUARDED), .SLOTS(SLOTS), .FILE(TABLE_FILE)
            ) rom (
                .clk(clk), .rst(rst), .cfg_valid(cfg_valid), .cfg_command(cfg_command), .cfg_copy(cfg_copy),
                .rd_en(selecting && has_table[index]), .rd_row(selected), .rd_layer(index),
                .rd_name(selected[NAME_BITS-1:0] + TO_ENTRY[32*index +: NAME_BITS]), .rd_data(entry), .rd_flags(entry_flags)
            );
        end else begin : g_no_table
            assign {entry_flags, entry} = 0;
        end
    endgenerate

    assign result = &has_table || (|has_table && from_table) ? entry : direct;
    assign flags  = GUARDED != 0 ? direct_flags | entry_flags : 2'b00;

    wire unused = &{1'b0, late_layer, selected, rewind, unit, scaled, count, falling};
    wire unused_commands = &{1'b0, rst, cfg_valid, cfg_command, cfg_copy};
endmodule

`default_nettype wire
