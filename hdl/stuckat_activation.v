// Turns an accumulator of the selected layer into that layer's output: linear and relu layers
// narrow it, and the others look it up in a table. Layer 0 is lowest in each per-layer parameter.
// Latency: 2 cycles after `valid`; the result holds until the next one.
// Python twin: FixedNetwork.activate.
`default_nettype none

module stuckat_activation #(
    parameter integer         LAYERS      = 1,
    parameter integer         LAYER_BITS  = 1,   // width of a layer's number
    parameter integer         ACC_BITS    = 40,
    parameter integer         VALUE_BITS  = 16,  // width of the result, at least any OUT_BITS
    parameter [32*LAYERS-1:0] OUT_BITS    = 16,  // per layer: width of an output
    parameter [32*LAYERS-1:0] SHIFT       = 12,  // per layer, signed: to the output, or to the table's bin
    parameter [32*LAYERS-1:0] RELU        = 0,   // per layer: 1 for relu
    parameter [32*LAYERS-1:0] INDEX_BITS  = 0,   // per layer: log2 of its table's entries; 0 for none
    parameter [32*LAYERS-1:0] TABLE_BASE  = 0,   // per layer: its table's first row
    parameter integer         ROUNDING    = 1,   // as in stuckat_requantize
    parameter integer         WRAP        = 0,
    parameter integer         TABLE_DEPTH = 0,   // rows of all tables together
    parameter                 TABLE_FILE  = ""   // their $readmemh image, VALUE_BITS wide
) (
    input  wire                  clk,
    input  wire                  valid,
    input  wire [LAYER_BITS-1:0] layer,
    input  wire [ACC_BITS-1:0]   acc,
    output wire [VALUE_BITS-1:0] result
);
    // Per layer: its output or, if it has a table, the row to read.
    wire [31:0] narrowed [0:LAYERS-1];
    wire [LAYERS-1:0] has_table;

    genvar k;
    generate
        for (k = 0; k < LAYERS; k = k + 1) begin : g_layer
            localparam IS_TABLE = INDEX_BITS[32*k +: 32] != 0;
            localparam integer BITS = IS_TABLE ? INDEX_BITS[32*k +: 32] : OUT_BITS[32*k +: 32];
            localparam [31:0] MIDDLE = IS_TABLE ? TABLE_BASE[32*k +: 32] + (32'd1 << (BITS - 1)) : 32'd0;

            wire [BITS-1:0] narrow;

            stuckat_requantize #(
                .IN_BITS(ACC_BITS), .OUT_BITS(BITS), .SHIFT($signed(SHIFT[32*k +: 32])),
                .ROUNDING(IS_TABLE ? 0 : ROUNDING), .WRAP(IS_TABLE ? 0 : WRAP), .RELU(RELU[32*k +: 32])
            ) requantize (.clk(clk), .valid(valid), .value(acc), .result(narrow));

            assign narrowed[k] = {{(32 - BITS){narrow[BITS-1]}}, narrow} + MIDDLE;
            assign has_table[k] = IS_TABLE;
        end
    endgenerate

    localparam INDEX = LAYERS > 1 ? $clog2(LAYERS) : 1;

    reg selecting, from_table;
    reg [INDEX-1:0] index;
    reg [VALUE_BITS-1:0] direct;
    wire [31:0] selected = narrowed[index];
    wire [VALUE_BITS-1:0] entry;

    always @(posedge clk) begin
        selecting <= valid;
        if (valid) index <= LAYERS > 1 ? layer[INDEX-1:0] : {INDEX{1'b0}};
        if (selecting) begin
            direct     <= selected[VALUE_BITS-1:0];
            from_table <= has_table[index];
        end
    end

    generate
        if (TABLE_DEPTH > 0) begin : g_table
            stuckat_memory #(.BITS(VALUE_BITS), .DEPTH(TABLE_DEPTH), .ROW_BITS(32), .FILE(TABLE_FILE)) rom (
                .clk(clk), .wr_en(1'b0), .wr_row(32'd0), .wr_lane(16'd0), .wr_data({VALUE_BITS{1'b0}}),
                .rd_en(selecting && has_table[index]), .rd_row(selected), .rd_data(entry)
            );
        end else begin : g_no_table
            assign entry = {VALUE_BITS{1'b0}};
        end
    endgenerate

    assign result = &has_table || (|has_table && from_table) ? entry : direct;

    wire unused = &{1'b0, layer, selected};
endmodule

`default_nettype wire
