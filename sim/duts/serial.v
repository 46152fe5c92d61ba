// A 4-5-3 network on one multiplier, with valid and ready, and one word a beat. All its parameters are in one RAM
// with a registered read, which a scrubber fills from a ROM after a reset and then rewrites for ever.
// verilator lint_off OF_A_LATER_VERSION
module serial #(
    parameter IMAGE = ""   // unit after unit: its bias, and then its weights
) (
    input  wire             clk,
    input  wire             rst,
    input  wire [7:0]       s_data,
    input  wire             s_valid,
    output wire             s_ready,
    output reg signed [7:0] m_data,
    output reg  [1:0]       m_class,
    output wire             m_valid,
    input  wire             m_ready
);
    localparam WORDS = 43;
    localparam [2:0] LOAD = 0, TAKE = 1, FETCH = 2, ADD = 3, FINISH = 4, GIVE = 5;

    reg signed [7:0] rom [0:WORDS-1], ram [0:WORDS-1], values [0:8], word;
    reg [5:0] scrubbed, address;
    reg [2:0] state, unit, term;
    reg signed [19:0] sum, best;

    initial $readmemh(IMAGE, rom);

    always @(posedge clk) begin
        ram[scrubbed] <= rom[scrubbed];
        scrubbed      <= rst || scrubbed == WORDS - 1 ? 0 : scrubbed + 1;
        word          <= ram[address];
    end

    wire is_output = unit >= 5;
    wire signed [7:0] value = term == 0 ? 8'sd16 : values[term + (is_output ? 3 : -1)];
    wire signed [19:0] rounded = (sum + 20'sd8) >>> 4;
    wire signed [7:0] narrowed = rounded > 127 ? 127 : rounded < -128 ? -128 : rounded;

    assign s_ready = state == TAKE;
    assign m_valid = state == GIVE;

    always @(posedge clk)
        if (rst) {state, unit, term, address, sum} <= 0;
        else
            case (state)
                LOAD: if (scrubbed == WORDS - 1) state <= TAKE;
                TAKE:
                if (s_valid) begin
                    values[term] <= s_data;
                    term         <= term == 3 ? 0 : term + 1;
                    if (term == 3) state <= FETCH;
                end
                FETCH: state <= ADD;
                ADD: begin
                    if (word != 0) sum <= sum + word * value;
                    address <= address == WORDS - 1 ? 0 : address + 1;
                    term    <= term + 1;
                    state   <= term == 4 + is_output ? FINISH : FETCH;
                end
                FINISH: begin
                    if (!is_output) values[4+unit] <= sum < 0 ? 0 : narrowed;
                    else if (unit == 5 || sum > best) {best, m_class} <= {sum, unit[1:0] - 2'd1};
                    m_data      <= narrowed;
                    {sum, term} <= 0;
                    unit        <= unit + 1;
                    state       <= is_output ? GIVE : FETCH;
                end
                default: if (m_ready) state <= unit == 0 ? TAKE : FETCH;
            endcase
endmodule
